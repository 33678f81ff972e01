// The first gpuwheel.toml of a project.
#pragma once

#include <string>

#include "plan/inputs.h"

namespace gpuwheel::plan {

// Its matrix holds the cell that this machine would build, on both systems.
std::string starter_text(const Project& project, const Machine& machine);
// Returns the file. Without `replace` it refuses a project that has a configuration.
Path write_starter(const Path& folder, bool replace);

}  // namespace gpuwheel::plan
