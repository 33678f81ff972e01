#include "cli/cell_options.h"
#include "cli/commands.h"
#include "io/report.h"
#include "plan/describe.h"

namespace gpuwheel::cli {
namespace {

Outcome run_plan(const Arguments& arguments) {
  const std::vector<plan::ProjectPlan> projects =
      plan::plan_projects(arguments.list("SOURCE"), read_cell_options(arguments));
  for (const Finding& note : plan::notes_of(projects)) report::finding(note);
  Outcome outcome;
  for (const plan::ProjectPlan& project : projects) {
    if (!project.failure) continue;
    report::finding(plan::failure_of(project));
    outcome.status = 1;
  }
  // Either form of a farm's plan is large.
  if (arguments.has("--json"))
    outcome.json = plan::to_value(projects);
  else
    outcome.text = plan::to_text(projects, arguments.has("--verbose"));
  return outcome;
}

}  // namespace

CommandSpec plan_command() {
  std::vector<Option> options = cell_options(setting_options());
  options.insert(
      options.begin(),
      {"SOURCE", "", "Folders, sdists, git URLs or requirements; by default the working folder", true});
  append(options, project_options());
  options.push_back({"--verbose", "", "Also show the variables that each cell's build gets"});
  return {
      .name = "plan",
      .summary = "List the cells, and why others were dropped",
      .example =
          "gpuwheel plan\ngpuwheel plan --os windows --torch 2.7 --torch 2.11 --backend cu128 --arch Ampere",
      .options = options,
      .failure_json = plan::to_value(std::vector<plan::ProjectPlan>{}),
      .run = run_plan};
}

}  // namespace gpuwheel::cli
