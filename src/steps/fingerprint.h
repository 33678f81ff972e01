// Digests of all that decides a cell's artefact. While they stay the same, the cell is up to date.
#pragma once

#include <string>
#include <vector>

#include "resolve/recipe.h"
#include "steps/project.h"

namespace gpuwheel::steps {

struct Fingerprint {
  std::string without_python;  // equal for cells that may share a wheel which serves several Pythons
  std::string whole;           // begins with `without_python`
};

struct FingerprintInputs {
  Value toolchain;         // Toolchain::record
  Strings variables{};     // CellVariables::influential
  Strings wheel_hashes{};  // of the wheels of other projects that the build gets
  std::string date{};      // as `{date}` in a label would be filled in
};

Fingerprint take_fingerprint(const Project& project, const resolve::Recipe& recipe,
                             const FingerprintInputs& inputs);

}  // namespace gpuwheel::steps
