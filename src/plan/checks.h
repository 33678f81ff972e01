// The faults of a whole plan. Each throws a usage error.
#pragma once

#include <vector>

#include "plan/inputs.h"
#include "plan/resolve.h"

namespace gpuwheel::plan {

// A value of an option that leaves no cell. The error lists the nearest cells that exist.
void check_options(const std::vector<Resolved>& points, const Inputs& inputs);
// An architecture that was asked for, and that no cell of the matrix builds.
void check_archs(const std::vector<Resolved>& points, const Inputs& inputs);
// Two cells that would write one file.
void check_file_names(const std::vector<PlannedCell>& cells);

}  // namespace gpuwheel::plan
