// From a project and the command line to the cells that can be built.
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
  Path config;  // read in place of the project's own
  // Only plan_projects() reads the rest.
  Strings projects{};  // the names of those to keep; none for all
  std::string to{};    // the destination, whose cells are left out
  Path job{};          // see job_file.h
};

struct PlannedCell {
  Cell cell;
  Settings settings;
  std::optional<Library> library;  // set for a native library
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
