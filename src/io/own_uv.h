// The uv that gpuwheel downloads into its home when the machine has none: one pinned release, from its wheel.
#pragma once

#include <string>

#include "base/text.h"

namespace gpuwheel {

// Where it is, or will be.
Path own_uv_path();
// Why it may not be downloaded; empty when it may.
std::string uv_download_obstacle();
// Returns own_uv_path(), which appears only when it is whole.
Path download_uv();

}  // namespace gpuwheel
