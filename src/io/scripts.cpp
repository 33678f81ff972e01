#include "io/scripts.h"

#include "base/embedded.h"
#include "io/digest.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "platform/system.h"

namespace gpuwheel {
namespace {

// A crash or a full disk can leave a file empty.
bool holds(const Path& file, std::string_view content) {
  return is_file(file) && status_of(file).size == content.size() && read_file(file) == content;
}

}  // namespace

Path scripts_folder() {
  static const Path folder = [] {
    std::string all;
    for (const EmbeddedFile& file : embedded_files())
      if (file.name.starts_with("python/")) all += file.content;
    const Path place = gpuwheel_home() / "scripts" / sha256_hex(all).substr(0, 8);
    for (const EmbeddedFile& file : embedded_files())
      if (std::string_view name = file.name; consume(name, "python/") && !holds(place / name, file.content))
        write_file(place / name, file.content);
    return place;
  }();
  return folder;
}

}  // namespace gpuwheel
