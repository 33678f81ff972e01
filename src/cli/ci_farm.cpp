#include "cli/ci_farm.h"

#include "io/report.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "workflow/new_torch.h"
#include "workflow/summary.h"

namespace gpuwheel::cli {
namespace {

plan::PublishedFiles read_published_files(const Arguments& arguments) {
  std::vector<plan::PublishedFile> files;
  const Value list = arguments.has("--published") ? read_json(arguments.text("--published")) : Value();
  for (const Value& file : list["published"].items())
    files.push_back({file["key"].text(), file["url"].text()});
  return plan::PublishedFiles(std::move(files));
}

Outcome run_ci_list(const Arguments& arguments) {
  Outcome outcome;
  Value files = Value::array();
  for (const plan::PublishedFile& file : plan::list_destination(arguments.text("--to"))) {
    files.push(Value::table({{"key", file.key}, {"url", file.url}}));
    outcome.text += printable(file.key) + "\n";
  }
  outcome.json.set("published", std::move(files));
  return outcome;
}

Outcome run_ci_torch(const Arguments& arguments) {
  const plan::Config config = plan::find_config(arguments.text("DIR", "."));
  const std::string entries = workflow::new_torch_entries(workflow::list_torch_wheels(config));
  if (entries.empty()) report::note("the index has no torch that is newer than gpuwheel's table");
  return {.text = entries};
}

Outcome run_ci_collect(const Arguments& arguments) {
  std::map<std::string, Value> results;
  Findings notes;
  for (const Path& file : list_folder(arguments.text("--results"))) {
    try {
      results[file.stem().string()] = read_json(file);
    } catch (const Error& error) {
      // A job that was killed leaves an empty file.
      notes.push_back({error.finding().id, Severity::warning, error.message(), ""});
    }
  }
  workflow::History history = workflow::History::load(arguments.text("--history"));
  history.learn(results);
  history.save(arguments.text("--history"));

  const Path folder = arguments.text("DIR");
  append(notes, workflow::remove_published_wheels(folder, read_published_files(arguments)));
  const std::size_t wheels = list_folder(folder).size();
  workflow::append_to_runner_file("GITHUB_OUTPUT", fmt::format("wheels={}\n", wheels));
  return {.text = workflow::shown(workflow::summarise_notes(counted(wheels, "new wheel"), notes)),
          .json = Value::table({{"wheels", wheels}, {"findings", to_value(notes)}})};
}

}  // namespace

Outcome run_farm_jobs(const Arguments& arguments, const plan::CiSettings& ci) {
  const Path folder = std::filesystem::absolute(arguments.text("DIR", "."));
  std::vector<plan::ProjectPlan> projects =
      plan::plan_projects({folder.string()}, {}, plan::neutral_machine());
  Findings notes = plan::notes_of(projects);
  plan::leave_out_published(projects, read_published_files(arguments));
  workflow::History history = workflow::History::load(arguments.text("--history"));
  const workflow::FarmLimits limits{
      .now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()),
      .retry = arguments.has("--retry")};
  const workflow::FarmRun run = workflow::schedule_farm(projects, ci, limits, history);
  append(notes, run.notes);
  for (const Finding& note : notes) report::finding(note);

  const Path out = arguments.text("--out");
  Value matrix = Value::array();
  Value jobs = Value::array();
  for (const workflow::FarmJob& job : run.jobs) {
    if (!out.empty()) write_file(out / "jobs" / (job.job.name + ".json"), plan::job_file_text(job.projects));
    Value entry = workflow::to_value(job.job);
    matrix.push(entry);
    jobs.push(entry.set("cells", job.job.cells).set("seconds", job.estimate.count()));
  }
  if (!out.empty()) history.save(out / "history.json");
  workflow::append_to_runner_file("GITHUB_OUTPUT",
                                  fmt::format("jobs={}\npublish-option={}\n", to_compact_json(matrix),
                                              run.requires_device_code ? "" : "--allow-no-device-code"));
  Value postponed = Value::array();
  for (const auto& [project, reason, cells] : run.postponed)
    postponed.push(Value::table({{"project", project}, {"reason", reason}, {"cells", cells}}));
  return {.status = has_error(notes) ? 1 : 0,
          .text = workflow::shown(workflow::summarise_farm(projects, run, notes)),
          .json = Value::table({{"jobs", jobs},
                                {"shards", Value::array()},
                                {"postponed", postponed},
                                {"findings", to_value(notes)}})};
}

std::vector<CommandSpec> farm_commands() {
  const CommandSpec list{.name = "list",
                         .summary = "List a farm's destination, for `ci jobs --published`",
                         .example = "gpuwheel ci list --to s3://my-bucket/whl --json",
                         .options = {{.name = "--to",
                                      .value = "DESTINATION",
                                      .help = "As for `publish`. On GitHub all releases count",
                                      .required = true}},
                         .failure_json = Value::table({{"published", Value::array()}}),
                         .run = run_ci_list};
  const CommandSpec torch{
      .name = "torch",
      .summary = "Print the torch releases that are newer than gpuwheel, as a compatibility.toml",
      .example = "gpuwheel ci torch > data/compatibility.toml",
      .options = {{"DIR", "", "The farm, for its `torch-index`; by default the working folder"}},
      .run = run_ci_torch};
  const CommandSpec collect{
      .name = "collect",
      .summary = "Note the times of a farm's jobs, and set their wheels up for `publish`",
      .example =
          "gpuwheel ci collect dist --results results --history history.json --published published.json",
      .options = {{.name = "DIR", .help = "The wheels of all jobs", .required = true},
                  {.name = "--results",
                   .value = "FOLDER",
                   .help = "The output of each job's `build --json`, as JOB.json",
                   .required = true},
                  {.name = "--history",
                   .value = "FILE",
                   .help = "The history that `ci jobs --out` wrote; it is updated",
                   .required = true},
                  {"--published", "FILE", "Remove the wheels that this output of `ci list --json` names"}},
      .failure_json = Value::table({{"wheels", 0}}),
      .run = run_ci_collect};
  return {list, torch, collect};
}

}  // namespace gpuwheel::cli
