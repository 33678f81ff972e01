#pragma once

#include "base/text.h"

namespace gpuwheel::compile {

// `gpuwheel launch`: one compile, under the memory budget and through the cache. Returns its status.
int launch(Strings argv);

}  // namespace gpuwheel::compile
