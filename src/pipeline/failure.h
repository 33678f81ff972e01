// Turns the output of a failed command into an error that names the cause.
#pragma once

#include <cstdint>
#include <string>

#include "base/error.h"
#include "platform/process.h"

namespace gpuwheel::pipeline {

// The error for a command whose output stands in `log` from the byte `start` on.
Error command_failure(const std::string& subject, const Command& command, int status, const Path& log,
                      std::uint64_t start);

// `failure` with what the table of fixes says of the first line of `output` that it knows: the edit to make
// by hand, or the fix that was switched off for `command`.
Error with_advice(const Error& failure, std::string_view output, const Command& command);

}  // namespace gpuwheel::pipeline
