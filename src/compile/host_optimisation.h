// nvcc leaves host code unoptimised unless it is told otherwise, and torch does not tell it. A release wheel
// should have optimised code. The option has no bearing on device code, which nvcc always optimises.
#pragma once

#include "compile/invocation.h"

namespace gpuwheel::compile {

// `argv` with -O2 under `gpuwheel build`, unless the command chooses a level itself or is for debugging.
Strings with_optimised_host_code(Strings argv, const Invocation& invocation);

}  // namespace gpuwheel::compile
