#include "build/build.h"

#include "cli/cell_options.h"
#include "cli/commands.h"
#include "cli/compile_options.h"
#include "io/home.h"
#include "io/report.h"
#include "plan/describe.h"
#include "platform/files.h"

namespace gpuwheel::cli {
namespace {

build::Options read_build_options(const Arguments& arguments) {
  build::Options options;
  options.source = arguments.text("SOURCE");
  options.plan = read_cell_options(arguments);
  options.out = arguments.text("--out", "dist");
  options.force = arguments.has("--force");
  options.install = arguments.has("--install");
  options.compile = read_compile_options(arguments);
  return options;
}

Value path_or_null(const Path& path) {
  return path.empty() ? Value() : Value(path);
}

Value build_json(const build::Results& results) {
  Value cells = Value::array();
  for (const build::CellResult& cell : results.cells)
    cells.push(Value::table({{"id", cell.id},
                             {"status", to_string(cell.status)},
                             {"artifact", path_or_null(cell.artifact)},
                             {"log", path_or_null(cell.log)},
                             {"compiled", cell.compiled},
                             {"reused", cell.reused},
                             {"seconds", cell.time.count()},
                             {"device_code", cell.device_code},
                             {"findings", to_value(cell.findings)}}));
  return Value::table({{"cells", cells},
                       {"dropped", plan::to_value(results.dropped)},
                       {"findings", to_value(results.findings)},
                       {"trace", path_or_null(results.trace)}});
}

std::string closing_table(const build::Results& results) {
  std::vector<Strings> rows{{"Cell", "Status", "Time", "Device code", "Result"}};
  for (const build::CellResult& cell : results.cells) {
    if (cell.status == build::Status::skipped) {
      rows.push_back({cell.id, "skipped", "", "", "for another system"});
      continue;
    }
    rows.push_back({cell.id, std::string(to_string(cell.status)), format_duration(cell.time),
                    cell.device_code.empty() ? "-" : join(cell.device_code, ", "),
                    from_working_folder(cell.artifact.empty() ? cell.log : cell.artifact).string()});
  }
  return report::format_table(rows) + (results.compile_summary.empty() ? "" : "\n" + results.compile_summary);
}

Outcome run_build(const Arguments& arguments) {
  const build::Options options = read_build_options(arguments);
  const HomeInUse in_use;
  const build::Results results = build::build_all(options);
  return {results.succeeded() ? 0 : 1, closing_table(results), build_json(results)};
}

}  // namespace

CommandSpec build_command() {
  std::vector<Option> options = setting_options();
  options.insert(options.end(),
                 {{"SOURCE", "", "A folder (default: this one), an sdist, a git URL or a requirement"},
                  {"--out", "DIR", "Where the wheels go (default: dist)"},
                  {"--install", "", "Install the wheel that fits the active Python into it"},
                  {"--force", "", "Build cells that are up to date too"},
                  {"--shard", "K/N", "Compile one share of the files into the cache, and make no wheel"}});
  for (const Option& option : compile_options()) options.push_back(option);
  return {
      .name = "build",
      .summary = "Build, label and check a wheel or a library for each cell",
      .example =
          "gpuwheel build\ngpuwheel build causal-conv1d==1.7.0 --python 3.12 --torch 2.11.0 --backend cu130",
      .options = cell_options(options),
      .failure_json = Value::table({{"cells", Value::array()}}),
      .run = run_build};
}

}  // namespace gpuwheel::cli
