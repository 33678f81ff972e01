// For `gpuwheel fixes`: what a build of a project would correct, as far as is known without compiling.
#pragma once

#include "fixes/applied.h"
#include "fixes/project_text.h"
#include "plan/plan.h"

namespace gpuwheel::pipeline {

struct KnownFixes {
  fixes::ProjectText text;
  Path folder;  // the project's, from the top of its repository
  // For each cell, those of its last build if the files are still the same, and else those that the files
  // show.
  fixes::AppliedFixes fixes{};
  bool was_built = true;  // every cell has such a build
};

// Throws a usage error unless `sources` and `options` name one project.
KnownFixes find_known_fixes(const Strings& sources, const plan::Options& options);

}  // namespace gpuwheel::pipeline
