// The checks that a wheel must pass before it reaches the output folder.
#pragma once

#include "build/job.h"
#include "environment/python.h"
#include "toolchain/toolchain.h"
#include "verify/verify.h"

namespace gpuwheel::build {

// Reads the wheel's device code, loads each binary after torch, imports the package, and runs the project's
// test. None of this sees the toolchain. Adds its findings to the job, and returns whether none is an error.
bool pass_gate(Job& job, const Path& wheel, const environment::Python& python,
               const toolchain::Toolchain& toolchain);

// What the cell asks of its artefact's files.
verify::Options gate_options(const Job& job);
void add_report(Job& job, const verify::Report& report);

// Those that come with the GPU driver, and so are absent from a machine without a GPU.
Strings driver_libraries(const Cell& cell);

}  // namespace gpuwheel::build
