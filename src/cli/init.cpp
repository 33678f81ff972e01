#include "cli/commands.h"
#include "io/report.h"
#include "plan/starter.h"

namespace gpuwheel::cli {
namespace {

Outcome run_init(const Arguments& arguments) {
  const Path file = plan::write_starter(arguments.text("DIR", "."), arguments.has("--force"));
  report::step(fmt::format("wrote {}; `gpuwheel plan` lists its cells", file));
  return {.json = Value::table({{"path", file}})};
}

}  // namespace

CommandSpec init_command() {
  return {.name = "init",
          .summary = "Write a gpuwheel.toml that fits the project",
          .example = "gpuwheel init",
          .options = {{"DIR", "", "The project's folder; by default the working folder"},
                      {"--force", "", "Replace an existing gpuwheel.toml"}},
          .failure_json = Value::table({{"path", Value()}}),
          .run = run_init};
}

}  // namespace gpuwheel::cli
