// Runs the compiler itself, and learns from it which files it read.
#pragma once

#include "compile/embedded_paths.h"
#include "compile/passes.h"
#include "compile/path_watch.h"
#include "engine/supervise.h"

namespace gpuwheel::compile {

struct CompilerRun {
  // Its output is what the build tool is to see.
  engine::Execution execution;
  // The rest is filled only for the cache.
  Strings files{};            // the source and its headers
  std::string messages{};     // the standard output without the notes of /showIncludes
  std::string note_prefix{};  // of those notes
  std::optional<PathWatch> paths{};
  std::vector<Path> texts{};  // the preprocessed texts, where they were kept
  Passes passes{};
  std::optional<EmbeddedPaths> embedded_earlier{};  // of the entry that stood in for some passes
};

struct CompilerRequest {
  engine::Demand demand;
  Path scratch;            // holds nvcc's intermediate files afterwards, if `for_cache`
  bool for_cache = false;  // the compiler must list all that it reads, whatever the build tool asked for
  std::function<void()> on_start;
};

// Also writes the depfile that the build tool asked for.
CompilerRun run_compiler(const Invocation& invocation, const CompilerRequest& request,
                         engine::Client& client);

// By the status, and by what compilers and the system print then.
bool ran_out_of_memory(const Captured& output);

}  // namespace gpuwheel::compile
