// What a compile, or one stage of it, is expected to need, and the memory of that for the next time.
#pragma once

#include <string>

#include "compile/stages.h"
#include "compile/task.h"
#include "engine/history.h"
#include "engine/supervise.h"

namespace gpuwheel::compile {

// `stage` is null for the whole compile.
engine::History load_history(const Task& task, const Stage* stage);
engine::Demand demand_of(const Task& task, const Stage* stage, const engine::History& history);
// Takes the figures of `execution` into `history`.
void learn(engine::History& history, const Task& task, const engine::Execution& execution);
void save_history(const Task& task, const Stage* stage, const engine::History& history);

// A link to the coordinator, which gives up after Ctrl-C, when the run has ended, or when `check` throws.
engine::Client client_for(const Task& task, std::function<void()> check = {});

}  // namespace gpuwheel::compile
