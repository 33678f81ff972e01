// What `gpuwheel inspect` says about one file or folder.
#pragma once

#include <string>

#include "base/value.h"
#include "inspect/module.h"

namespace gpuwheel::inspect {

std::string describe(const Path& path, const Modules& modules);
Value to_value(const Path& path, const Modules& modules);

// `9.0 (H100, H200, GH200)`
std::string gpu_with_products(const Arch& gpu);

}  // namespace gpuwheel::inspect
