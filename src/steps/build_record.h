// gpuwheel.json in a wheel: what the wheel was built from and with, so that anyone can build it again.
#pragma once

#include "fixes/applied.h"
#include "resolve/recipe.h"
#include "steps/project.h"

namespace gpuwheel::steps {

// What went into a wheel, besides its recipe.
struct Origin {
  const Project* project = nullptr;
  fixes::AppliedFixes fixes;
  Strings
      requirements;  // the project's build requirements as they were installed, such as `setuptools==80.9.0`
};

// Holds no path, no time and no credential, so that equal builds give equal wheels.
Value build_record(const resolve::Recipe& recipe, const toolchain::Toolchain& toolchain,
                   const Origin& origin);

}  // namespace gpuwheel::steps
