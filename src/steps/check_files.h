// The first half of the gate: what the artefact's files hold. Nothing is run, so it works for any target.
#pragma once

#include "resolve/recipe.h"
#include "verify/verify.h"

namespace gpuwheel::steps {

// A finished wheel or archive that has not passed the gate yet.
struct Candidate {
  Path file;
  Path project;  // the folder of its source
  Path scratch;  // a folder for the checks, which need not exist
};

// All that `gpuwheel verify` checks, against what the cell asks for.
verify::Report check_files(const Candidate& candidate, const resolve::Recipe& recipe);

}  // namespace gpuwheel::steps
