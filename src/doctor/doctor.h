// The checks before a build, and `gpuwheel doctor`, which shows them.
#pragma once

#include <vector>

#include "doctor/target.h"
#include "toolchain/choice.h"
#include "toolchain/gpus.h"

namespace gpuwheel::doctor {

// What would stop or spoil this cell. The toolchain's own notes are left to prepare_toolchain().
Findings check_before_build(const Path& folder, const Target& target);

struct Verdict {
  Target target;
  toolchain::Choice choice;
};

struct Report {
  toolchain::Machine machine;
  toolchain::MachineGpus gpus;
  std::optional<environment::Python> python;
  std::vector<Verdict> verdicts;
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
