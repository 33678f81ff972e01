#include "build/compiling.h"

#include <algorithm>

namespace gpuwheel::build {
namespace {

bool any_compile(Job& job, compile::Event::Result result) {
  return std::ranges::count(job.compiles().events(), result, &compile::Event::result) > 0;
}

}  // namespace

void with_launcher(Job& job, Variables& variables, const Path& source_folder,
                   const std::function<void()>& compile) {
  job.compiles().activate(variables, source_folder);
  if (!job.run().options.compile.shard) {
    compile();
    return;
  }
  try {
    compile();
  } catch (const Error&) {
    if (any_compile(job, compile::Event::Result::failed) ||
        !any_compile(job, compile::Event::Result::other_shard))
      throw;
    job.add_finding({"shard-ended-early", Severity::warning,
                     "the build stopped at a step that needs the objects of other shards",
                     "the last run compiles whatever this shard did not reach"});
  }
  throw ShardDone();
}

void count_compiles(Job& job) {
  for (const Finding& warning : job.compiles().close()) job.add_finding(warning);
  const compile::Events events = job.compiles().events();
  // Without events the count from the build's output stands.
  if (events.empty()) return;
  job.result().compiled = static_cast<int>(std::ranges::count_if(events, &compile::Event::was_compiled));
  job.result().reused = static_cast<int>(std::ranges::count_if(events, &compile::Event::was_reused));
}

void summarise_compiles(const Run& run, Results& results) {
  const auto logged =
      std::ranges::find_if(results.cells, [](const CellResult& cell) { return !cell.log.empty(); });
  if (logged == results.cells.end()) return;
  const Path trace = logged->log.parent_path() / "trace.json";
  results.compile_summary = run.compiles.finish(trace);
  if (!results.compile_summary.empty()) results.trace = trace;
}

}  // namespace gpuwheel::build
