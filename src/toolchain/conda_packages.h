// Programs from conda-forge, unpacked as they were published. No conda has to be installed.
#pragma once

#include <string>

#include "base/text.h"

namespace gpuwheel::toolchain {

// Fills `root` with the packages of `specs` for the platform `subdir`, such as `linux-64`, and with those
// that they depend on. GPUWHEEL_CONDA_CHANNEL names a mirror. `what` is for messages.
void unpack_conda_packages(const std::string& what, const std::string& subdir, const Strings& specs,
                           const Path& root);

}  // namespace gpuwheel::toolchain
