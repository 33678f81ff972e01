// uv makes every Python environment and installs every Python package.
#pragma once

#include "platform/process.h"

namespace gpuwheel {

// GPUWHEEL_UV, else beside gpuwheel, else on PATH, else where uv's installer puts it.
std::optional<Path> find_uv();

// Runs outside any project and active environment. Throws, with the line that installs uv, when there is
// none.
Command uv_command(const Strings& arguments);

}  // namespace gpuwheel
