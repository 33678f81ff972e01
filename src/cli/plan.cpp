#include "cli/cell_options.h"
#include "cli/commands.h"
#include "io/report.h"
#include "plan/describe.h"
#include "source/source.h"

namespace gpuwheel::cli {
namespace {

Outcome run_plan(const Arguments& arguments) {
  const Path folder = source::fetch_source(arguments.text("SOURCE")).folder;
  const plan::Plan plan = plan::make_plan(folder, read_cell_options(arguments));
  for (const Finding& note : plan.notes) report::finding(note);
  return {.text = plan::to_text(plan, arguments.has("--verbose")), .json = plan::to_value(plan)};
}

}  // namespace

CommandSpec plan_command() {
  std::vector<Option> options = cell_options(setting_options());
  options.insert(options.begin(),
                 {"SOURCE", "", "A folder, sdist, git URL or requirement; by default the working folder"});
  options.push_back({"--verbose", "", "Also show the variables that each cell's build gets"});
  return {
      .name = "plan",
      .summary = "List the cells, and why others were dropped",
      .example =
          "gpuwheel plan\ngpuwheel plan --os windows --torch 2.7 --torch 2.11 --backend cu128 --arch Ampere",
      .options = options,
      .failure_json = plan::to_value(plan::Plan{}),
      .run = run_plan};
}

}  // namespace gpuwheel::cli
