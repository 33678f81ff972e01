// The second half of the gate: the artefact is installed or unpacked, and used.
#pragma once

#include <vector>

#include "steps/check_files.h"
#include "steps/runner.h"

namespace gpuwheel::steps {

// What a wheel is tried with. The toolchain's variables are not among it, since the wheel's users lack them.
struct LoadInputs {
  Variables variables;
  std::vector<Path> wheels{};  // of the run's other projects
};

// Loads each binary of the wheel after torch, imports its packages, and runs the project's test. `files` is
// from check_files().
void check_load(const Candidate& wheel, const verify::Report& files, const resolve::Recipe& recipe,
                const toolchain::Toolchain& toolchain, const LoadInputs& inputs, Runner& runner);

// Runs the project's test, if it has one. The test sees the archive unpacked, and the toolchain, which a
// program that links to the library needs.
void test_library(const Candidate& archive, const resolve::Recipe& recipe,
                  const toolchain::Toolchain& toolchain, Runner& runner);

// The libraries that come with the GPU driver, and so are absent from a machine without a GPU.
Strings driver_libraries(const Cell& cell);

}  // namespace gpuwheel::steps
