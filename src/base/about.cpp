#include "base/about.h"

namespace gpuwheel {

std::string_view program_version() {
  return GPUWHEEL_VERSION;
}

}  // namespace gpuwheel
