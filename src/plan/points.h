// Multiplies out the axes that the configuration and the command line give.
#pragma once

#include <vector>

#include "plan/inputs.h"

namespace gpuwheel::plan {

// A combination of the given axes. The others are empty in `cell`, or marked here.
struct Point {
  Cell cell;
  bool has_backend = false;
  bool excludable = true;    // false for an entry of `include`
  bool any_release = false;  // only the series of torch was named
};

// The points of the matrix, then the points of `include`. Throws a usage error.
std::vector<Point> all_points(const Inputs& inputs);

// Builds in that environment, with its torch. For another system only the versions are taken.
Cell in_environment(Cell cell, const environment::Python& python, const Machine& machine);

}  // namespace gpuwheel::plan
