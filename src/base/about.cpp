#include "base/about.h"

#ifndef GPUWHEEL_ORIGIN
#define GPUWHEEL_ORIGIN ""
#endif

namespace gpuwheel {

std::string_view program_version() {
  return GPUWHEEL_VERSION;
}

std::string_view program_origin() {
  return GPUWHEEL_ORIGIN;
}

}  // namespace gpuwheel
