#pragma once

#include "build/job.h"

namespace gpuwheel::build {

// Takes one cell from its source to a wheel in the output folder, and fills in the job's result.
void build_wheel_cell(Job& job);

}  // namespace gpuwheel::build
