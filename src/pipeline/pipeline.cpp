#include "pipeline/pipeline.h"

#include <algorithm>
#include <map>
#include <memory>

#include "io/report.h"
#include "io/text_file.h"
#include "pipeline/cell_build.h"
#include "pipeline/handover.h"
#include "pipeline/install.h"
#include "pipeline/needed_wheels.h"
#include "pipeline/order.h"
#include "pipeline/wine_builds.h"
#include "pipeline/workers.h"
#include "plan/projects.h"
#include "toolchain/install_msvc.h"

namespace gpuwheel::pipeline {
namespace {

// A cell that this machine builds.
struct LocalCell {
  const plan::ProjectPlan* project = nullptr;
  const plan::PlannedCell* planned = nullptr;
  std::size_t result = 0;  // its place in Results::cells
};

Needs needs_among(const std::vector<plan::ProjectPlan>& projects) {
  Needs needs;
  for (const plan::ProjectPlan& project : projects) needs[project.name] = project.needs;
  return needs;
}

std::vector<plan::ProjectPlan> plan_in_order(const Options& options) {
  plan::Options asked = options.plan;
  // Both want files on this machine, whatever the destination has.
  if (options.force || options.install) asked.to.clear();
  std::vector<plan::ProjectPlan> projects = plan::plan_projects(options.sources, asked);
  Strings names;
  for (const plan::ProjectPlan& project : projects) names.push_back(project.name);
  std::map<std::string, std::size_t> ranks;
  for (const std::string& name : in_build_order(names, needs_among(projects)))
    ranks.emplace(name, ranks.size());
  std::ranges::sort(projects, {}, [&](const plan::ProjectPlan& project) { return ranks.at(project.name); });
  return projects;
}

// Reads the files of a project that has cells for this machine. Among several projects, a fault becomes the
// project's failure.
std::unique_ptr<ProjectFiles> read_files(plan::ProjectPlan& project, Run& run, bool is_only_project) {
  std::vector<plan::PlannedCell> cells;
  for (const plan::PlannedCell& planned : project.plan.cells)
    if (resolve::Host::can_build(planned.cell) || resolve::Host::builds_under_wine(planned))
      cells.push_back(planned);
  if (cells.empty()) return nullptr;
  try {
    steps::Project files = steps::read_project(project.source, cells, run.out.path());
    const auto has_changed = [&](const plan::PlannedCell& planned) {
      return steps::Record::load(CellPaths(files.source, planned.cell).record).source !=
             files.snapshot.digest;
    };
    // At once, since installing torch may take minutes. A project that may be up to date is not copied yet.
    if (!files.source.fetched && (run.options.force || std::ranges::any_of(cells, has_changed)))
      files = steps::frozen(std::move(files));
    return std::make_unique<ProjectFiles>(std::move(files));
  } catch (const Error& error) {
    if (is_only_project) throw;
    for (const plan::PlannedCell& planned : cells)
      run.out.set_aside(steps::Record::load(CellPaths(project.source, planned.cell).record));
    project.failure = error;
    project.plan.cells.clear();
    return nullptr;
  }
}

// Gives each cell its place in `results`, and returns those that this process builds itself.
std::vector<LocalCell> list_cells(const std::vector<plan::ProjectPlan>& projects, WineBuilds& under_wine,
                                  Results& results) {
  std::vector<LocalCell> local;
  for (const plan::ProjectPlan& project : projects) {
    results.projects.push_back(project.name);
    append(results.dropped, project.plan.dropped);
    for (const plan::PublishedCell& published : project.published)
      results.cells.push_back(
          {.cell = published.cell, .status = Status::up_to_date, .published = published.file});
    for (const plan::PlannedCell& planned : project.plan.cells) {
      if (resolve::Host::can_build(planned.cell)) local.push_back({&project, &planned, results.cells.size()});
      results.cells.push_back({planned.cell});
      if (resolve::Host::builds_under_wine(planned))
        under_wine.add(project, planned, results.cells.size() - 1, results);
    }
    if (project.failure) report::finding(results.findings.emplace_back(plan::failure_of(project)));
  }
  return local;
}

// Before the first cell, so that no question about a missing MSVC stops a long run half way.
void offer_missing_compilers(const std::vector<LocalCell>& cells) {
  if (host_os() != Os::windows) return;
  std::vector<toolchain::Request> requests;
  requests.reserve(cells.size());
  for (const LocalCell& cell : cells)
    requests.push_back(resolve::request_for(*cell.planned, std::nullopt, Variables::inherited()));
  toolchain::offer_msvc(requests);
}

// The wheels of other projects that a cell is built with.
using WheelsFor = std::function<std::vector<Path>(const LocalCell& cell)>;

void run_cells(Run& run, const std::vector<plan::ProjectPlan>& projects,
               const std::map<std::string, std::unique_ptr<ProjectFiles>>& files,
               const std::vector<LocalCell>& local, const WheelsFor& wheels_for,
               const std::function<void(const CellResult&)>& finished, Results& results) {
  std::vector<Cell> cells;
  cells.reserve(local.size());
  for (const LocalCell& cell : local) cells.push_back(cell.planned->cell);
  // Only the cells at work have one, so that a farm's memory does not grow with the number of its cells.
  std::vector<std::unique_ptr<CellBuild>> builds(local.size());

  const auto run_stage = [&](const Turn& turn) {
    const LocalCell& entry = local[turn.cell];
    const Cell& cell = entry.planned->cell;
    std::unique_ptr<CellBuild>& build = builds[turn.cell];
    if (!build)
      build = std::make_unique<CellBuild>(
          run, *files.at(cell.project), *entry.planned, fmt::format("[{}/{}]", turn.cell + 1, local.size()),
          projects.size() == 1 ? cell.id() : fmt::format("{} {}", cell.project, cell.id()),
          [&wheels_for, &entry] { return wheels_for(entry); });
    const StageOutcome outcome = build->run(turn.stage);
    if (outcome.finished) {
      results.cells[entry.result] = build->result();
      finished(build->result());
      build.reset();
    }
    return outcome;
  };
  run_stages(CellQueue(queued_cells(cells, needs_among(projects))),
             worker_count(run.compiles.jobs(), run.compiles.budget()), run_stage);
}

// The trace goes beside the first cell's log.
void summarise_compiles(const Run& run, Results& results) {
  const auto logged = std::ranges::find_if(results.cells, [](const CellResult& cell) {
    return !cell.log.empty() && resolve::Host::can_build(cell.cell);
  });
  if (logged == results.cells.end()) return;
  const Path trace = logged->log.parent_path() / "trace.json";
  const std::string summary = run.compiles.finish(trace);
  if (!summary.empty()) results.trace = trace;
  results.compile_summary.insert(0, summary);
}

std::string advice_for(const Cell& skipped) {
  if (skipped.target.os == host_os())
    return fmt::format("run this on an {} machine, or add `--cpu {}`", skipped.target.cpu, host_cpu());
  if (host_os() == Os::windows) return "add `--os windows`, or run this on Linux";
  return "add `--os linux`, or `--os windows` to build the Windows cells under Wine";
}

// The copy is gpuwheel's own, and the other side has noted what it was made from.
steps::Project project_of(const Handover& handover) {
  steps::Project project{handover.source};
  project.source.fetched = true;
  project.snapshot = {source::list_project(project.source, {}), handover.digest};
  project.snapshot.project = Path(handover.project).make_preferred();
  project.snapshot.commit = handover.commit;
  if (!handover.project.empty()) project.source.folder /= project.snapshot.project;
  project.build_scripts = handover.build_scripts;
  project.applied_patches = handover.patch_texts;
  return project;
}

void require_a_cell(const Results& results) {
  if (has_error(results.findings)) return;
  if (results.cells.empty())
    throw Error("the configuration leaves no cell", "", "`gpuwheel plan` gives the reasons");
  if (std::ranges::all_of(results.cells,
                          [](const CellResult& cell) { return cell.status == Status::skipped; }))
    throw Error(fmt::format("no cell is for {}", Platform{host_os(), host_cpu()}.system()), "",
                advice_for(results.cells[0].cell));
}

}  // namespace

Results build_all(const Options& options) {
  const auto started = std::chrono::steady_clock::now();
  std::vector<plan::ProjectPlan> projects = plan_in_order(options);
  Results results{.findings = plan::notes_of(projects)};
  for (const Finding& note : results.findings) report::finding(note);
  const std::optional<environment::Python> install_into =
      options.install ? std::optional(python_to_install_into(projects)) : std::nullopt;

  Run run(options);
  if (!options.compile.shard) run.out.check_writable();
  std::map<std::string, std::unique_ptr<ProjectFiles>> files;
  for (plan::ProjectPlan& project : projects)
    files[project.name] = read_files(project, run, projects.size() == 1);
  WineBuilds under_wine(run);
  const std::vector<LocalCell> local = list_cells(projects, under_wine, results);
  if (!results.dropped.empty())
    report::note(fmt::format("{} dropped; `gpuwheel plan` gives the reasons",
                             counted(results.dropped.size(), "cell")));
  offer_missing_compilers(local);
  const StayAwake awake;
  NeededWheels needed(projects, options.plan);
  run_cells(
      run, projects, files, local,
      [&](const LocalCell& cell) { return needed.of(*cell.project, cell.planned->cell); },
      [&](const CellResult& result) { needed.add(result); }, results);
  under_wine.build(files, needed, results);

  try {
    summarise_compiles(run, results);
    require_a_cell(results);
    if (install_into) install_wheels(*install_into, results);
  } catch (const Error& error) {
    report::error(error);
    results.findings.push_back(error.finding());
  }
  results.time = std::chrono::steady_clock::now() - started;
  return results;
}

Value build_handed_over(const Path& file) {
  const Handover handover = handover_from(read_json(file));
  Options options{.out = handover.out,
                  .compile = compile::Options::from(Variables::inherited()),
                  .force = handover.force};
  if (handover.seconds_left > 0) options.compile.time_limit = Seconds(handover.seconds_left);
  Run run(options);
  const std::string& name = handover.cells.at(0).cell.project;
  const std::vector<plan::ProjectPlan> projects{{.name = name, .plan = {handover.cells}}};
  std::map<std::string, std::unique_ptr<ProjectFiles>> files;
  files[name] = std::make_unique<ProjectFiles>(project_of(handover));

  Results results;
  WineBuilds none(run);
  const auto wheels_for = [&](const LocalCell& cell) {
    const auto wheels = handover.wheels.find(cell.planned->cell.id());
    return wheels == handover.wheels.end() ? std::vector<Path>()
                                           : std::vector<Path>(wheels->second.begin(), wheels->second.end());
  };
  run_cells(
      run, projects, files, list_cells(projects, none, results), wheels_for, [](const CellResult&) {},
      results);
  summarise_compiles(run, results);
  return to_value(results).set("summary", results.compile_summary);
}

}  // namespace gpuwheel::pipeline
