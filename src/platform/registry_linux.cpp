#include "platform/registry.h"

namespace gpuwheel {

std::string machine_setting(std::string_view /*key*/, std::string_view /*name*/) {
  return {};
}

Path short_spelling(const Path& path) {
  return path;
}

}  // namespace gpuwheel
