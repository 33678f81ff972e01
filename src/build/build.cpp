#include "build/build.h"

#include <algorithm>
#include <array>

#include "build/artifact.h"
#include "build/compiling.h"
#include "build/install.h"
#include "build/job.h"
#include "build/library_cell.h"
#include "build/preflight.h"
#include "build/wheel_cell.h"
#include "io/report.h"
#include "source/build_system.h"

namespace gpuwheel::build {
namespace {

CellResult run_cell(Run& run, const plan::PlannedCell& planned, const std::string& position) {
  const auto started = std::chrono::steady_clock::now();
  CellResult result{planned.cell.id()};
  std::optional<Job> job;
  const auto fail = [&](const Error& error) {
    result.status = Status::failed;
    result.artifact.clear();
    if (job) {
      job->add_finding(error.finding());
    } else {
      result.findings.push_back(error.finding());
      report::error(error);
    }
  };
  try {
    job.emplace(run, planned, position, result);
    (planned.library ? build_library_cell : build_wheel_cell)(*job);
  } catch (const Error& error) {
    fail(error);
  } catch (const std::filesystem::filesystem_error& error) {
    fail(Error(error.what()));
  } catch (const ShardDone&) {
    result.status = Status::partial;
  } catch (const compile::TimeUp& stop) {
    fail(stop.as_error());
    result.status = Status::partial;
  }
  try {
    if (job && result.artifact.empty()) withdraw_artifact(*job);
  } catch (const Error& error) {
    fail(error);
  }
  if (job) count_compiles(*job);
  result.time = std::chrono::steady_clock::now() - started;
  if (job) job->finish();
  return result;
}

// Bad input that only the source's files show. It is refused before anything is installed.
void check_input(const Run& run, const plan::PlannedCell& planned) {
  if (!planned.library) source::read_build_system(run.source.folder);
  for (const Path& patch : planned.settings.patches)
    if (!run.patches.contains(patch))
      throw Error::usage(fmt::format("cannot find the patch `{}`", patch), "",
                         "correct `patches` in [build]");
  if (!planned.library && contains(planned.settings.label, "{commit}") && run.snapshot.commit.empty())
    throw Error::usage("the label needs `{commit}`", "the source is not a git checkout",
                       "build from a checkout or a git URL, or change the label");
}

}  // namespace

std::string_view to_string(Status status) {
  constexpr std::array names{"built", "up-to-date", "partial", "failed", "skipped"};
  return names[static_cast<std::size_t>(status)];
}

bool Results::succeeded() const {
  return !has_error(findings) &&
         std::ranges::none_of(cells, [](const CellResult& cell) { return has_error(cell.findings); });
}

Results build_all(const Options& options) {
  const source::Source source = source::fetch_source(options.source);
  const plan::Plan plan = plan::make_plan(source.folder, options.plan);
  Results results{.dropped = plan.dropped, .findings = plan.notes};
  for (const Finding& note : plan.notes) report::finding(note);
  if (!plan.dropped.empty())
    report::note(
        fmt::format("{} dropped; `gpuwheel plan` gives the reasons", counted(plan.dropped.size(), "cell")));

  const auto is_local = [](const plan::PlannedCell& planned) { return planned.cell.target.os == host_os(); };
  std::vector<plan::PlannedCell> local;
  std::ranges::copy_if(plan.cells, std::back_inserter(local), is_local);
  const std::size_t local_cells = local.size();
  const std::optional<InstallTarget> target =
      options.install ? std::optional(find_install_target(plan)) : std::nullopt;
  const bool is_library = local_cells > 0 && plan.cells.front().library;
  Run run(options, is_library ? library_source(*plan.cells.front().library, source) : source, local);
  for (const plan::PlannedCell& planned : local) check_input(run, planned);
  // At once, since installing torch may take minutes. A run that may find all up to date copies nothing yet.
  if (options.force || std::ranges::any_of(local, [&](const plan::PlannedCell& planned) {
        return Record::load(run.record_file(planned.cell)).source != run.snapshot.digest;
      }))
    run.freeze();
  const StayAwake awake;
  offer_missing_compilers(plan);
  int number = 0;
  for (const plan::PlannedCell& planned : plan.cells)
    results.cells.push_back(is_local(planned)
                                ? run_cell(run, planned, fmt::format("[{}/{}]", ++number, local_cells))
                                : CellResult{planned.cell.id()});
  try {
    summarise_compiles(run, results);
    if (plan.cells.empty())
      throw Error("the configuration leaves no cell", "", "`gpuwheel plan` gives the reasons");
    if (local_cells == 0)
      throw Error(fmt::format("no cell is for {}", to_string(host_os())), "each system builds its own wheels",
                  fmt::format("add `--os {}`, or run this on the other system", to_string(host_os())));
    if (target) install_wheel(*target, results);
  } catch (const Error& error) {
    report::error(error);
    results.findings.push_back(error.finding());
  }
  return results;
}

}  // namespace gpuwheel::build
