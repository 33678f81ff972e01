// For `gpuwheel fixes`: the fixes that a project calls for, and the same changes as a patch.
#pragma once

#include <string>

#include "fixes/applied.h"
#include "fixes/project_text.h"

namespace gpuwheel::fixes {

// What the files alone show. A fault that only a compiler finds is not among these.
AppliedFixes foresee(ProjectText text, const Target& target);

struct Patch {
  std::string text;      // for `git apply` or `patch -p1` at the top of the repository
  Strings ids_left_out;  // of the fixes that no edit of the project's files stands for
};

// `folder` is the project's, from the top of its repository.
Patch make_patch(const ProjectText& original, const AppliedFixes& fixes, const Path& folder);

}  // namespace gpuwheel::fixes
