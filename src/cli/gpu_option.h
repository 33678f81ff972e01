#pragma once

#include "base/text.h"
#include "model/arch.h"

namespace gpuwheel::cli {

// The architectures, products and families that `option` was given as `values`; `native` is this machine's
// GPUs.
Archs read_gpus(std::string_view option, const Strings& values);

}  // namespace gpuwheel::cli
