#pragma once

#include <cstdint>
#include <string>

#include "base/error.h"
#include "platform/process.h"

namespace gpuwheel::build {

// The error for a command whose output stands in `log` from the byte `start` on.
Error command_failure(const std::string& subject, const Command& command, int status, const Path& log,
                      std::uint64_t start);

}  // namespace gpuwheel::build
