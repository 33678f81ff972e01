// From a point of the matrix to a planned cell: its overrides, preset, architectures and variables.
#pragma once

#include <string>

#include "plan/archs.h"
#include "plan/inputs.h"

namespace gpuwheel::plan {

struct Resolved {
  PlannedCell planned;
  std::string problem;  // why the cell is dropped; empty when it is not
  FindingId problem_id = "no-cells";
  bool whole = true;  // the cell serves every GPU that was asked for
  Findings notes;
  // Of a list that the matrix as a whole must build: all that was asked of this cell, and what it cannot do.
  Archs demanded;
  std::vector<LeftOut> left_out;
};

// `newest_torch` is as for why_unavailable().
Resolved resolve(const Cell& cell, const Inputs& inputs, const Version& newest_torch = {});

}  // namespace gpuwheel::plan
