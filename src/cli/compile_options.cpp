#include "cli/compile_options.h"

namespace gpuwheel::cli {

std::vector<Option> compile_options() {
  return {{"--memory", "SIZE", "The memory for all compiles together (default: 85% of what is available)"},
          {"--jobs", "N", "Compile at most this many files at once (default: one for each processor)"},
          {"--no-cache", "", "Neither read nor fill the object cache"},
          {"--audit-cache", "", "Compile what the cache has too, and warn when the objects differ"},
          {"--time-limit", "TIME", "Stop after this long, such as 5h30m; the next run goes on from there"}};
}

compile::Options read_compile_options(const Arguments& arguments) {
  compile::Options options = compile::Options::from(Variables::inherited());
  if (arguments.has("--memory")) options.memory = compile::parse_budget(arguments.text("--memory"));
  if (arguments.has("--jobs")) options.jobs = compile::parse_jobs(arguments.text("--jobs"));
  if (arguments.has("--time-limit")) options.time_limit = parse_duration(arguments.text("--time-limit"));
  options.cache = options.cache && !arguments.has("--no-cache");
  options.audit = options.audit || arguments.has("--audit-cache");
  options.shard.reset();
  if (arguments.has("--shard")) options.shard = compile::Shard::parse(arguments.text("--shard"));
  return options;
}

}  // namespace gpuwheel::cli
