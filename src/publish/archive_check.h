// What can be said of a library's archive without the configuration that built it.
#pragma once

#include "verify/verify.h"

namespace gpuwheel::publish {

// An archive that cannot be read is an error.
verify::Report check_archive(const Path& path, bool expect_device_code);

}  // namespace gpuwheel::publish
