// Drives a plain CMake project.
#pragma once

#include "build/record.h"

namespace gpuwheel::build {

// Under this name, gpuwheel takes nvcc's arguments and launches CUDACXX with them.
constexpr const char* nvcc_stand_in = "gpuwheel-nvcc";
int run_as_nvcc(Strings arguments);

// Puts CMake and ninja on the PATH of `variables`, installing through uv those that are not there.
void provide_cmake(Job& job, Variables& variables);

// Configures and builds `project`, and installs it into `tree`.
void run_cmake(Job& job, const Path& project, const Path& tree, Variables variables, Record& record);

}  // namespace gpuwheel::build
