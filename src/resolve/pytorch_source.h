// A checkout of PyTorch itself needs more of a toolkit than an extension does, and says what in its CMake
// files.
#pragma once

#include <string_view>

#include "base/os.h"
#include "toolchain/toolchain.h"

namespace gpuwheel::resolve {

bool is_pytorch_source(const Path& folder);
// Adds the source's version and CUDA libraries to the request, and the switches of its backend.
void add_pytorch_needs(const Path& folder, Os os, toolchain::Request& request);

// The text of cmake/public/NAME; empty when the checkout lacks the file.
std::string public_cmake(const Path& folder, std::string_view name);
// The packages that LoadHIP.cmake requires on `os` with this ROCm.
Strings required_rocm_packages(std::string_view cmake, Os os, const Version& rocm);

}  // namespace gpuwheel::resolve
