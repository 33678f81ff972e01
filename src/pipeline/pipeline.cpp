#include "pipeline/pipeline.h"

#include <algorithm>
#include <map>
#include <memory>

#include "io/report.h"
#include "pipeline/cell_build.h"
#include "pipeline/install.h"
#include "pipeline/needed_wheels.h"
#include "pipeline/order.h"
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
    if (resolve::Host::can_build(planned.cell)) cells.push_back(planned);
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

// Gives each cell its place in `results`, and returns the cells that have to run.
std::vector<LocalCell> list_cells(const std::vector<plan::ProjectPlan>& projects, Results& results) {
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

void run_cells(Run& run, const std::vector<plan::ProjectPlan>& projects,
               const std::map<std::string, std::unique_ptr<ProjectFiles>>& files,
               const std::vector<LocalCell>& local, Results& results) {
  std::vector<Cell> cells;
  cells.reserve(local.size());
  for (const LocalCell& cell : local) cells.push_back(cell.planned->cell);
  NeededWheels needed(projects, run.options.plan);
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
          [&needed, &entry, &cell] { return needed.of(*entry.project, cell); });
    const StageOutcome outcome = build->run(turn.stage);
    if (outcome.finished) {
      results.cells[entry.result] = build->result();
      needed.add(build->result());
      build.reset();
    }
    return outcome;
  };
  const StayAwake awake;
  run_stages(CellQueue(queued_cells(cells, needs_among(projects))),
             worker_count(run.compiles.jobs(), run.compiles.budget()), run_stage);
}

// The trace goes beside the first cell's log.
void summarise_compiles(const Run& run, Results& results) {
  const auto logged =
      std::ranges::find_if(results.cells, [](const CellResult& cell) { return !cell.log.empty(); });
  if (logged == results.cells.end()) return;
  const Path trace = logged->log.parent_path() / "trace.json";
  results.compile_summary = run.compiles.finish(trace);
  if (!results.compile_summary.empty()) results.trace = trace;
}

void require_a_cell(const Results& results) {
  if (has_error(results.findings)) return;
  if (results.cells.empty())
    throw Error("the configuration leaves no cell", "", "`gpuwheel plan` gives the reasons");
  if (std::ranges::all_of(results.cells,
                          [](const CellResult& cell) { return cell.status == Status::skipped; }))
    throw Error(fmt::format("no cell is for {}", to_string(host_os())), "each system builds its own wheels",
                fmt::format("add `--os {}`, or run this on the other system", to_string(host_os())));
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
  const std::vector<LocalCell> local = list_cells(projects, results);
  if (!results.dropped.empty())
    report::note(fmt::format("{} dropped; `gpuwheel plan` gives the reasons",
                             counted(results.dropped.size(), "cell")));
  offer_missing_compilers(local);
  run_cells(run, projects, files, local, results);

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

}  // namespace gpuwheel::pipeline
