// The parts of `gpuwheel ci` that only a farm's workflow uses.
#pragma once

#include <vector>

#include "cli/command.h"
#include "workflow/matrix.h"

namespace gpuwheel::cli {

struct JobsArguments {
  Path folder = ".";
  Path published;
  // These three are for a farm.
  Path history;
  Path out;
  bool retry = false;
};

// `ci jobs` for a configuration with [[project]] tables.
Outcome run_farm_jobs(const JobsArguments& given, const plan::CiSettings& ci);
// `ci list`, `ci torch` and `ci collect`.
std::vector<CommandSpec> farm_commands();

}  // namespace gpuwheel::cli
