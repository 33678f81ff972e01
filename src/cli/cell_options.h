// The options that choose cells, shared by `doctor`, `plan`, `build` and `run`.
#pragma once

#include <vector>

#include "cli/command.h"
#include "plan/plan.h"

namespace gpuwheel::cli {

// --os, --python, --torch, --backend, --arch, --only and --config, followed by `more`.
std::vector<Option> cell_options(const std::vector<Option>& more = {});
// --env, --label and --trim-archs, for the commands that build or name wheels.
std::vector<Option> setting_options();
// --project, --to and --job, for the commands that take several projects.
std::vector<Option> project_options();
// Reads all three sets.
plan::Options read_cell_options(const Arguments& arguments);

}  // namespace gpuwheel::cli
