// The plans of a run's projects: the sources of the command line, or the [[project]] tables of a farm's file.
//
// One plain source is planned strictly: any fault is thrown. Among several projects, a source that cannot be
// fetched or read is that project's failure, and an option only has to leave a cell in some project.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "plan/plan.h"
#include "plan/published.h"
#include "source/source.h"

namespace gpuwheel::plan {

struct Machine;

struct ProjectPlan {
  std::string name{};  // normalised, unique within the run, and also in each cell
  Release release{};
  source::Source source{};
  Plan plan{};                             // without the published cells
  std::vector<PublishedCell> published{};  // the cells whose file the destination has
  Strings needs{};                         // the run's other projects whose wheels the build installs
  std::optional<Error> failure{};          // the project then has no cells
  std::size_t position{};                  // among all sources or [[project]] tables, chosen or not
};

// In the order given. No source means the working folder. Throws a usage error for bad options or a bad
// configuration of the user's own.
std::vector<ProjectPlan> plan_projects(const Strings& sources, const Options& options);
std::vector<ProjectPlan> plan_projects(const Strings& sources, const Options& options,
                                       const Machine& machine);

// Moves the cells whose file is among `files` from each project's plan to its `published`.
void leave_out_published(std::vector<ProjectPlan>& projects, const PublishedFiles& files);

// Each note of the plans once, without the failures. A note that only some projects have names them.
Findings notes_of(const std::vector<ProjectPlan>& projects);
// The failure that the project has, with the project's name.
Finding failure_of(const ProjectPlan& project);

}  // namespace gpuwheel::plan
