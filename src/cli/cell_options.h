// The options that choose cells, shared by `doctor`, `plan`, `build` and `run`.
#pragma once

#include <vector>

#include "cli/command.h"
#include "plan/plan.h"

namespace gpuwheel::cli {

// --os, --cpu, --python, --torch, --backend, --arch, --only and --config.
std::vector<Option> cell_options(plan::Options& given);
// --env, --label, --glibc, --trim-archs and --no-fixes, for the commands that build or name wheels.
std::vector<Option> setting_options(plan::Options& given);
// --project, --to and --job, for the commands that take several projects.
std::vector<Option> project_options(plan::Options& given);

}  // namespace gpuwheel::cli
