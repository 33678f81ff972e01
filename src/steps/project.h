// The first step, once for all cells of a project: its files and patches at one moment.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "source/snapshot.h"

namespace gpuwheel::steps {

struct Project {
  source::Source source;
  source::Surroundings surroundings{};
  source::Snapshot snapshot{};
  std::map<Path, std::string> patches{};  // their texts
  std::string build_scripts{};            // their texts, joined; they name the variables that the build reads
  Strings applied_patches{};              // the texts of those that the files have already
};

// Reads the files of `source` without copying them. `cells` are the project's cells that will be built, and
// `out` is the output folder. Throws a usage error for bad input that only the files show.
Project read_project(const source::Source& source, const std::vector<plan::PlannedCell>& cells,
                     const Path& out);

// The project's files as they are now, copied out of the user's reach unless they are gpuwheel's own already.
Project frozen(Project project);

}  // namespace gpuwheel::steps
