// The doctor's checks, before anything is downloaded or compiled.
#pragma once

#include "build/job.h"

namespace gpuwheel::build {

// Adds what they find to the job, and marks it as failed when that is an error.
bool pass_preflight(Job& job);

}  // namespace gpuwheel::build
