#include "io/placeholder.h"

#include "base/error.h"

namespace gpuwheel {

void refuse_placeholder(ByteSource& file) {
  const std::string head = lower(trim(file.read_up_to(0, 100)));
  if (head.starts_with("version https://git-lfs.github.com/spec/"))
    throw Error::usage("it is a Git LFS pointer, not the file itself", "",
                       "run `git lfs pull` in the repository, or download the file by its raw link");
  if (head.starts_with("<!doctype html") || head.starts_with("<html"))
    throw Error::usage("it is a web page, not the file itself", "", "download the file by its raw link");
}

}  // namespace gpuwheel
