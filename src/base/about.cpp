#include "base/about.h"

namespace gpuwheel {

std::string_view program_version() {
  return GPUWHEEL_VERSION;
}

std::string_view program_origin() {
  return GPUWHEEL_ORIGIN;
}

}  // namespace gpuwheel
