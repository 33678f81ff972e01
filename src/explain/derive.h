#pragma once

#include "explain/pattern.h"

namespace gpuwheel::explain {

// Adds what follows from `facts` and the compatibility data, such as `max_toolset` from `cuda`.
void derive_facts(Facts& facts);

}  // namespace gpuwheel::explain
