// The step that builds a wheel: from the project's copy to an unlabelled wheel, by PEP 517.
#pragma once

#include "environment/overlay.h"
#include "resolve/recipe.h"
#include "steps/project_fixes.h"

namespace gpuwheel::steps {

// Installs the build requirements into `session`, runs the `before` commands, and then the project's backend.
// `copy` is the project's folder in the work folder.
Path run_backend(const resolve::Recipe& recipe, const PythonFixes& fixes, environment::Session& session,
                 const Path& copy, const WorkFolder& work, Runner& runner);

// After run_backend(): the versions of the build requirements that the project and its settings declare.
Strings installed_requirements(const WorkFolder& work);

}  // namespace gpuwheel::steps
