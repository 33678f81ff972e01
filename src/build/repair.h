#pragma once

#include "build/job.h"
#include "environment/overlay.h"

namespace gpuwheel::build {

// The names and patterns of the libraries that come with the package in the folder `torch`. A second copy of
// one in the process would have its own state, or clash with torch's.
Strings libraries_of_torch(const Path& torch, Os os);

// Bundles the libraries that the wheel needs, with auditwheel or delvewheel. Those that torch brings and
// those of the GPU driver stay out. Returns the new wheel.
Path repair_wheel(Job& job, environment::Session session, const Path& wheel,
                  const std::vector<Path>& library_folders);

}  // namespace gpuwheel::build
