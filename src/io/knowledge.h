// Knowledge that ages: data/NAME.toml, with the user's <home>/data/NAME.toml laid over it.
// GPUWHEEL_DATA_DIR moves that folder.
#pragma once

#include <functional>
#include <string_view>

#include "base/value.h"
#include "model/compatibility.h"
#include "model/gpus.h"

namespace gpuwheel {

// Tables merge key by key, so data files key their entries by name and avoid arrays of tables.
Value load_data(std::string_view name);
// The user's file alone; null when there is none.
Value load_own_data(std::string_view name);
// Runs `read`, which is about `entry` of that file, and adds the file and the line to its error.
void read_entry(std::string_view name, const Value& entry, const std::function<void()>& read);

const Compatibility& compatibility();
const GpuNames& gpu_names();

}  // namespace gpuwheel
