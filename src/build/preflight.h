// The doctor's checks, before anything is downloaded or compiled.
#pragma once

#include "build/job.h"

namespace gpuwheel::build {

// Before the first cell, so that no question about a missing MSVC stops a long run half way.
void offer_missing_compilers(const plan::Plan& plan);

// Adds what they find to the job, and marks it as failed when that is an error.
bool pass_preflight(Job& job);

}  // namespace gpuwheel::build
