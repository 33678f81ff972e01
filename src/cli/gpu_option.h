#pragma once

#include "cli/command.h"
#include "model/arch.h"

namespace gpuwheel::cli {

// The architectures, products and families that `option` lists; `native` is this machine's GPUs.
Archs read_gpus(const Arguments& arguments, std::string_view option);

}  // namespace gpuwheel::cli
