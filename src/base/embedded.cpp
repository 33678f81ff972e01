#include "base/embedded.h"

#include "base/error.h"
#include "base/text.h"

namespace gpuwheel {

std::string_view embedded_file(std::string_view name) {
  for (const EmbeddedFile& file : embedded_files())
    if (file.name == name) return file.content;
  throw Error(fmt::format("`{}` is not built into this executable", name));
}

}  // namespace gpuwheel
