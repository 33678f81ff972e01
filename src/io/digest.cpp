#include "io/digest.h"

#include "base/units.h"
#include "platform/files.h"
#include "platform/hash.h"
#include "platform/system.h"

namespace gpuwheel {

std::string sha256_hex(std::string_view bytes) {
  return to_hex(Hasher().update(bytes).finish());
}

std::string sha256_file(const Path& path) {
  File file(path);
  Hasher hasher;
  std::string buffer(std::min(file.size() + 1, 256 * kib), '\0');
  while (const std::size_t count = file.read(buffer)) {
    check_interrupt();
    hasher.update({buffer.data(), count});
  }
  return to_hex(hasher.finish());
}

}  // namespace gpuwheel
