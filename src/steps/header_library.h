// The libraries of headers that a fix supplies, such as GLM.
#pragma once

#include "fixes/fix.h"
#include "steps/runner.h"

namespace gpuwheel::steps {

// Fetches the entry's library into gpuwheel's home, unless it is there already, and checks its hash. Returns
// the folders to search. `python` serves uv for a library that comes as a wheel.
std::vector<Path> provide_header_library(const fixes::Fix& fix, const Path& python, Runner& runner);

}  // namespace gpuwheel::steps
