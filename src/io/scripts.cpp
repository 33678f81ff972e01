#include "io/scripts.h"

#include "base/embedded.h"
#include "io/digest.h"
#include "io/staged.h"
#include "platform/system.h"

namespace gpuwheel {

Path scripts_folder() {
  static const Path folder = [] {
    std::string all;
    for (const EmbeddedFile& file : embedded_files())
      if (file.name.starts_with("python/")) all += file.content;
    const Path place = gpuwheel_home() / "scripts" / sha256_hex(all).substr(0, 8);
    for (const EmbeddedFile& file : embedded_files())
      if (std::string_view name = file.name; consume(name, "python/") && !is_file(place / name))
        write_file(place / name, file.content);
    return place;
  }();
  return folder;
}

}  // namespace gpuwheel
