// The step that bundles the libraries which a wheel needs, with auditwheel or delvewheel.
#pragma once

#include "environment/overlay.h"
#include "resolve/recipe.h"
#include "steps/work_folder.h"

namespace gpuwheel::steps {

// The names and patterns of the libraries that come with the package in the folder `torch`. A second copy of
// such a library in the process would have its own state, or clash with torch's.
Strings libraries_of_torch(const Path& torch, Os os);

// Leaves out the libraries of torch and of the GPU driver. Returns the new wheel.
Path repair_wheel(const Path& wheel, const resolve::Recipe& recipe, const toolchain::Toolchain& toolchain,
                  environment::Session session, const WorkFolder& work, Runner& runner);

}  // namespace gpuwheel::steps
