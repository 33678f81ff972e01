// The options that `build` and `run` have for their compiles.
#pragma once

#include "cli/command.h"
#include "compile/options.h"

namespace gpuwheel::cli {

std::vector<Option> compile_options();
// Variables such as GPUWHEEL_MEMORY give what the options leave open.
compile::Options read_compile_options(const Arguments& arguments);

}  // namespace gpuwheel::cli
