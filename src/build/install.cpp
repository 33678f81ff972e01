#include "build/install.h"

#include <algorithm>

#include "environment/overlay.h"
#include "io/report.h"
#include "io/uv.h"

namespace gpuwheel::build {

InstallTarget find_install_target(const plan::Plan& plan) {
  if (!plan.cells.empty() && plan.cells.front().library)
    throw Error::usage("--install is for wheels, and this is a native library");
  const Path named = plan.cells.empty() ? Path() : plan.cells.front().cell.interpreter();
  const std::optional<environment::Python> python =
      named.empty() ? environment::active_python() : environment::probe_python(named);
  if (!python)
    throw Error::usage("there is no Python to install into", "",
                       "activate an environment, or name one with --python PATH");
  if (!python->torch)
    throw Error::usage(fmt::format("cannot install into `{}`", python->executable), "it has no torch",
                       "install torch there first");
  for (const plan::PlannedCell& planned : plan.cells)
    if (const Cell& cell = planned.cell;
        cell.target.os == host_os() && cell.python() == python->version &&
        cell.backend == python->torch->backend &&
        cell.torch().series() == Version::leading(python->torch->version).series())
      return {*python, cell.id()};
  throw Error::usage(
      fmt::format("no cell fits `{}`", python->executable),
      fmt::format("it is Python {} with torch {}", python->version.to_string(), python->torch->full_version),
      fmt::format("add `{}`", display_command({"--python", python->executable.string()})));
}

void install_wheel(const InstallTarget& target, const Results& results) {
  const Path& wheel = std::ranges::find(results.cells, target.cell, &CellResult::id)->artifact;
  if (wheel.empty()) return;
  Strings arguments = environment::without_torch();
  arguments.insert(arguments.begin(),
                   {"pip", "install", "--python", target.python.executable.string(), "--reinstall-package",
                    split(wheel.filename().string(), "-").front(), wheel.string()});
  if (const Captured result = capture(uv_command(arguments), std::chrono::hours(1)); result.status != 0)
    throw uv_failure(fmt::format("cannot install {}", wheel.filename()), result.err);
  report::step(fmt::format("Installed {} into {}", wheel.filename(), target.python.prefix));
}

}  // namespace gpuwheel::build
