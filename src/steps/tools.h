// The step that makes a cell's environment ready, and the variables of a wheel's build in it.
#pragma once

#include "environment/overlay.h"
#include "resolve/recipe.h"
#include "steps/work_folder.h"

namespace gpuwheel::steps {

// Where the settings, or GPUWHEEL_TORCH_INDEX, say that torch comes from.
environment::TorchSource torch_source(const plan::Settings& settings);

// The recipe's Python in the activated toolchain, ready to run the project's code.
environment::Session open_session(const resolve::Recipe& recipe, const toolchain::Toolchain& toolchain,
                                  const WorkFolder& work, Runner& runner);

}  // namespace gpuwheel::steps
