// The steps that build a native library: from the copy of a plain CMake project to an archive.
#pragma once

#include "resolve/recipe.h"
#include "steps/work_folder.h"

namespace gpuwheel::steps {

// Under this name, gpuwheel takes nvcc's arguments and launches CUDACXX with them.
constexpr const char* nvcc_stand_in = "gpuwheel-nvcc";
int run_as_nvcc(Strings arguments);

// Puts CMake and ninja on the PATH of `variables`, installing through uv those that are not there.
void provide_cmake(Variables& variables, Runner& runner);

// Runs the `before` commands, and configures and builds the project in `copy`.
void run_cmake(const resolve::Recipe& recipe, Variables variables, const Path& copy, const WorkFolder& work,
               Runner& runner);

// Installs what run_cmake() built, and packs that into an archive in `folder`.
Path pack_library(const plan::Library& library, Variables variables, const WorkFolder& work,
                  const Path& folder, Runner& runner);

}  // namespace gpuwheel::steps
