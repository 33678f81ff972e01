// Runs the stages of one compile: each as a job of its own, as soon as its inputs are there, unless the cache
// has its result.
#pragma once

#include <string>

#include "compile/cache.h"
#include "compile/compiler_run.h"
#include "compile/slim_pass.h"
#include "compile/task.h"
#include "engine/store.h"

namespace gpuwheel::compile {

struct StagedRequest {
  Path folder;  // empty at first; holds the cut texts and the PTX afterwards
  Cutting cutting = Cutting::nothing;
  Strings own_folders;     // Probe::folders
  Strings host_options{};  // added to the last stage, and to no key, so only without a store
  // The rest is for the cache.
  const engine::Store* store = nullptr;  // null to run every stage
  std::string tools{};                   // a digest of the programs, and of all else that every stage shares
  Strings folders{};                     // Key::folders
  std::function<std::optional<Entry>()> find_earlier_passes{};  // CachedCompile's; may be empty
};

struct StagedRun {
  CompilerRun run;  // its time is the sum of the stages' times, and its peak the highest of theirs
  Strings stages_run;
  Strings stages_reused;  // neither list has the steps that only pack, or a preprocessor that ran
  std::string problem;    // engine::Client::problem()
  std::uint64_t budget = 0;
};

// Writes the object and the depfile. Throws RunWhole when a stage fails, or anything is in doubt.
StagedRun run_stages(const Task& task, const StagedRequest& request);

}  // namespace gpuwheel::compile
