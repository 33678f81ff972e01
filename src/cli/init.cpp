#include <memory>

#include "cli/commands.h"
#include "io/report.h"
#include "plan/starter.h"

namespace gpuwheel::cli {
namespace {

struct InitArguments {
  Path folder = ".";
  bool force = false;
};

Outcome run_init(const InitArguments& given) {
  const Path file = plan::write_starter(given.folder, given.force);
  report::step(fmt::format("wrote {}; `gpuwheel plan` lists its cells", file));
  return {.json = Value::table({{"path", file}})};
}

}  // namespace

CommandSpec init_command() {
  const auto given = std::make_shared<InitArguments>();
  return {.name = "init",
          .summary = "Write a gpuwheel.toml that fits the project",
          .example = "gpuwheel init",
          .options = {{"DIR", "", "The project's folder; by default the working folder", &given->folder},
                      {"--force", "", "Replace an existing gpuwheel.toml", &given->force}},
          .failure_json = Value::table({{"path", Value()}}),
          .run = [given] { return run_init(*given); }};
}

}  // namespace gpuwheel::cli
