#pragma once

#include <cstdint>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace gpuwheel::build {

// The error for a command whose output stands in `log` from the byte `start` on.
Error command_failure(const std::string& subject, const Path& log, std::uint64_t start);

}  // namespace gpuwheel::build
