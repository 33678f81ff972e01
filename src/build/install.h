// `build --install`.
#pragma once

#include "build/build.h"
#include "environment/python.h"

namespace gpuwheel::build {

struct InstallTarget {
  environment::Python python;
  std::string cell;
};

// The Python that --python named, else the active one, and the cell that fits it. Throws a usage error
// when none does, so that nothing is compiled in vain.
InstallTarget find_install_target(const plan::Plan& plan);
// With what it depends on, but never another torch. Does nothing when that cell failed.
void install_wheel(const InstallTarget& target, const Results& results);

}  // namespace gpuwheel::build
