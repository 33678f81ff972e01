// A checkout of PyTorch itself needs more of a toolkit than an extension does, and says what in its CMake
// files.
#pragma once

#include <string_view>

#include "doctor/target.h"
#include "toolchain/choice.h"

namespace gpuwheel::doctor {

bool is_pytorch_source(const Path& folder);
// Adds the source's version and CUDA libraries to the request, and the switches of its backend.
void add_pytorch_needs(const Path& folder, Target& target);
Findings check_pytorch_source(const Path& folder, const toolchain::Machine& machine, const Target& target,
                              const toolchain::Choice& choice);

// The packages that LoadHIP.cmake requires on `os` with this ROCm.
Strings required_rocm_packages(std::string_view cmake, Os os, const Version& rocm);

}  // namespace gpuwheel::doctor
