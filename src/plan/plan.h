// plan/ decides which cells a run builds, and with which settings. projects.h is the entry for `plan` and
// `build`.
//
//   config.h    reads gpuwheel.toml into axes and layers of settings
//   points.h    multiplies the axes out; a point is one combination, which may still lack some axes
//   defaults.h  chooses the axes that a point lacks
//   resolve.h   gives a cell its settings, architectures and variables, or the reason why it is dropped
//   checks.h    refuses options and lists that have no effect
//   published.h finds the cells whose file a destination already has
//
// Invariants:
// - No code of a project runs. What only its setup.py could tell counts as unknown.
// - From Inputs on, planning is a pure function, so a test can plan for any machine.
// - Each point ends as a cell or as a dropped cell with a reason. None vanishes.
// - No two cells of a project have one id, or write one file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/finding.h"
#include "base/text.h"
#include "model/cell.h"
#include "plan/library.h"
#include "plan/settings.h"

namespace gpuwheel::plan {

// The command line, as it was typed.
struct Options {
  Strings os, python, torch, backend, arch, only;
  Strings env;  // NAME=VALUE
  std::optional<std::string> label;
  bool trim_archs = false;
  bool no_fixes = false;
  bool no_slim = false;
  Path config;  // read in place of the project's own
  Strings cpu{};
  std::optional<std::string> glibc{};
  // Only plan_projects() reads the rest.
  Strings projects{};  // the names of the projects to keep; none for all
  std::string to{};    // the destination, whose cells are left out
  Path job{};          // see job_file.h
};

struct PlannedCell {
  Cell cell;
  Settings settings;
  std::optional<Library> library;  // set for a native library
  bool cross = false;              // Linux may build this Windows cell, under Wine
};

struct Dropped {
  std::string id;
  std::string reason;
};

struct Plan {
  std::vector<PlannedCell> cells;  // of every system; none when the configuration drops them all
  std::vector<Dropped> dropped;
  Findings notes;       // for the caller to show
  std::string project;  // its name; empty where only running its setup.py would tell
};

void warn_of_missing_patches(Plan& plan);

// Reads the project in `folder` and this machine, then expands. Throws a usage error.
Plan make_plan(const Path& folder, const Options& options);

}  // namespace gpuwheel::plan
