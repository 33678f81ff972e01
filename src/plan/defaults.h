// Chooses the axes that neither the configuration nor the command line gives.
#pragma once

#include "plan/inputs.h"

namespace gpuwheel::plan {

// A combination of the given axes. The others are empty in `cell`, or marked here.
struct Point {
  Cell cell;
  bool has_backend = false;
  bool excludable = true;  // false for an entry of `include`
};

// The most preferred cell that can be built; where none can, the most preferred, to be dropped.
Cell complete(const Point& point, const Inputs& inputs);

// Builds in that environment, with its torch. For another system only the versions are taken.
Cell in_environment(Cell cell, const environment::Python& python, const Machine& machine);

// The first entry of `exclude` that matches; null when none does.
const Selector* exclusion_of(const Cell& cell, const Config& config);

}  // namespace gpuwheel::plan
