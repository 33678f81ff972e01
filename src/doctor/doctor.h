// The checks before a build, and `gpuwheel doctor`, which shows them with the recipes that they are about.
//
// `build` runs the same checks on the same recipes, so a cell that the doctor calls ready starts to build.
// The checks only read: nothing is installed, imported or compiled, except by the self-test (self_test.h).
#pragma once

#include <vector>

#include "resolve/host.h"

namespace gpuwheel::doctor {

// What would stop or spoil this cell. The toolchain's own notes come with its activation.
Findings check_before_build(resolve::Host& host, const Path& folder, const resolve::Recipe& recipe);

struct Report {
  toolchain::Machine machine;
  toolchain::MachineGpus gpus;
  std::optional<environment::Python> python;
  std::vector<resolve::Recipe> recipes;
  Findings findings;  // errors first, each once
};

// Throws a usage error for bad options or configuration.
Report examine(const Path& folder, const plan::Options& options);

std::string describe(const Report& report);
Value to_value(const Report& report);
// One row for each toolkit: name, folder, how it was found, and what it has or lacks.
std::vector<Strings> toolkit_rows(const toolchain::Machine& machine);
Value toolkits_to_value(const toolchain::Machine& machine);

}  // namespace gpuwheel::doctor
