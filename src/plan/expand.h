// From the inputs of one project to its plan. Nothing here touches a file. Each function throws a usage
// error.
#pragma once

#include <vector>

#include "plan/inputs.h"
#include "plan/resolve.h"

namespace gpuwheel::plan {

// Every point of the matrix, as a cell or with the reason why it is none.
std::vector<Resolved> resolve_all(const Inputs& inputs);
// The plan of the points that --only keeps.
Plan chosen_cells(const std::vector<Resolved>& points, const Inputs& inputs);
// resolve_all() and chosen_cells(), with the checks that each option and each entry of the configuration has
// an effect.
Plan expand(const Inputs& inputs);

}  // namespace gpuwheel::plan
