// Fetches the projects of a run, and reads their files.
#pragma once

#include <vector>

#include "plan/config.h"
#include "plan/project.h"
#include "plan/projects.h"

namespace gpuwheel::plan {

struct FetchedProject {
  ProjectPlan result;  // still without cells
  Project project{};
  Config config{};  // the project's own, with the farm's laid over it
  // The configuration came with a fetched source, so a fault in it is not the user's.
  bool has_foreign_config = false;
  std::string origin{};  // the source as it was written, or the place of its table
};

struct FetchedProjects {
  std::vector<FetchedProject> list;
  bool is_one_plain_source = false;
};

// Fetches only the projects that `options.projects` or `options.job` choose.
FetchedProjects fetch_projects(const Strings& sources, const Options& options);

}  // namespace gpuwheel::plan
