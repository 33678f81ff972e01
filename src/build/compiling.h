// Joins a cell to the run's scheduler and object cache.
#pragma once

#include "build/job.h"

namespace gpuwheel::build {

// Ends a cell that is a shard, once its share is in the cache.
struct ShardDone : std::exception {};

// Runs `compile`, whose commands use `variables`, with the launcher before the compilers. In a shard it
// throws ShardDone, since no artefact can be made of a part of the objects.
void with_launcher(Job& job, Variables& variables, const Path& source_folder,
                   const std::function<void()>& compile);

// Adds the counts and the warnings of the cell's compiles to its result.
void count_compiles(Job& job);
// Writes the trace beside the logs.
void summarise_compiles(const Run& run, Results& results);

}  // namespace gpuwheel::build
