#include "pipeline/install.h"

#include <algorithm>

#include "environment/overlay.h"
#include "io/report.h"
#include "io/uv.h"
#include "resolve/host.h"

namespace gpuwheel::pipeline {
namespace {

bool fits(const Cell& cell, const environment::Python& python) {
  return resolve::Host::can_build(cell) && cell.python() == python.version &&
         cell.backend == python.torch->backend &&
         cell.torch().series() == Version::leading(python.torch->version).series();
}

}  // namespace

environment::Python python_to_install_into(const std::vector<plan::ProjectPlan>& projects) {
  Path named;
  for (const plan::ProjectPlan& project : projects) {
    if (project.plan.cells.empty()) continue;
    const Cell& first = project.plan.cells.front().cell;
    if (first.is_library()) throw Error::usage("--install is for wheels, and this is a native library");
    if (named.empty()) named = first.interpreter();
  }
  const std::optional<environment::Python> python =
      named.empty() ? environment::active_python() : environment::probe_python(named);
  if (!python)
    throw Error::usage("there is no Python to install into", "",
                       "activate an environment, or name one with --python PATH");
  if (!python->torch)
    throw Error::usage(fmt::format("cannot install into `{}`", python->executable), "it has no torch",
                       "install torch there first");
  const auto fits_python = [&](const plan::PlannedCell& planned) { return fits(planned.cell, *python); };
  for (const plan::ProjectPlan& project : projects)
    if (!project.failure && std::ranges::none_of(project.plan.cells, fits_python))
      throw Error::usage(
          fmt::format("no cell {}fits `{}`", projects.size() > 1 ? fmt::format("of {} ", project.name) : "",
                      python->executable),
          fmt::format("it is Python {} with torch {}", python->version.to_string(),
                      python->torch->full_version),
          fmt::format("add `{}`", display_command({"--python", python->executable.string()})));
  return *python;
}

void install_wheels(const environment::Python& python, const Results& results) {
  Strings arguments{"pip", "install", "--python", python.executable.string()};
  append(arguments, environment::without_torch());
  Strings names;
  for (const std::string& project : results.projects) {
    const auto result = std::ranges::find_if(results.cells, [&](const CellResult& other) {
      return other.cell.project == project && fits(other.cell, python);
    });
    if (result == results.cells.end() || result->artifact.empty()) continue;
    const std::string& name = names.emplace_back(result->artifact.filename().string());
    append(arguments, {"--reinstall-package", split(name, "-").front(), result->artifact.string()});
  }
  if (names.empty()) return;
  // In one command, so that a wheel which depends on another of them gets that one.
  if (const Captured result = capture(uv_command(arguments), std::chrono::hours(1)); result.status != 0)
    throw uv_failure(fmt::format("cannot install {}", join_words(names, "and")), result.err);
  report::step(fmt::format("Installed {} into {}", join_words(names, "and"), python.prefix));
}

}  // namespace gpuwheel::pipeline
