// The variables that tell a project's build about its cell.
#pragma once

#include <map>
#include <string>

#include "base/finding.h"
#include "model/cell.h"
#include "plan/presets.h"

namespace gpuwheel::plan {

using Env = std::map<std::string, std::string>;

// The variables that hold nothing but the list of architectures, the project's own last.
Strings arch_variables(const Backend& backend, const Preset* preset);

// FORCE_CUDA, the architectures in each grammar, and the preset's switches, with `user` on top.
// Where torch accepts none of the cell's architectures, the cell gains an architecture that torch accepts.
Env wheel_env(Cell& cell, const Preset* preset, const Env& user, Findings& notes);

// CMake's cache variables for the cell's architectures.
Env cmake_arch_variables(const Cell& cell);

}  // namespace gpuwheel::plan
