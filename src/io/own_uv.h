// The uv that gpuwheel downloads into its home when the machine has none: one pinned release, from its wheel.
#pragma once

#include <string>

#include "base/text.h"

namespace gpuwheel {

// Where that uv is, or will be.
Path own_uv_path();
std::string own_uv_version();
// Empty when uv may be downloaded.
std::string why_uv_download_is_forbidden();
// Returns own_uv_path(), which appears only when it is whole.
Path download_uv();

}  // namespace gpuwheel
