// What can be said of a library's archive without the configuration that built it.
#pragma once

#include "base/finding.h"
#include "base/text.h"

namespace gpuwheel::publish {

// Nothing for a file that is no .7z, .zip or .tar.zst by its name.
Findings check_archive(const Path& path, bool expect_device_code);

}  // namespace gpuwheel::publish
