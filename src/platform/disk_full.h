#pragma once

#include "base/error.h"
#include "base/text.h"

namespace gpuwheel {

// `error`, which a write to `path` met, with the id `disk-full` and the advice that fits that place.
Error disk_full(const Error& error, const Path& path);

}  // namespace gpuwheel
