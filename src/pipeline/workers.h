// The threads that run the stages of cells.
#pragma once

#include <cstdint>
#include <functional>

#include "pipeline/cell_queue.h"

namespace gpuwheel::pipeline {

// How many cells may work at once, given the most compiles at once and the memory budget.
unsigned worker_count(unsigned jobs, std::uint64_t budget);

// Runs `stage` on up to `workers` threads until the queue is empty. After an exception no further stage
// starts, and the exception is thrown once the running stages have ended.
void run_stages(CellQueue queue, unsigned workers, const std::function<StageOutcome(const Turn&)>& stage);

}  // namespace gpuwheel::pipeline
