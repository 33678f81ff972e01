// Knowledge that ages: data/NAME.toml, with the user's <home>/data/NAME.toml laid over it.
#pragma once

#include <string_view>

#include "base/value.h"
#include "model/compatibility.h"
#include "model/gpus.h"

namespace gpuwheel {

// Tables merge key by key, so data files key their entries by name and avoid arrays of tables.
Value load_data(std::string_view name);

const Compatibility& compatibility();
const GpuNames& gpu_names();

}  // namespace gpuwheel
