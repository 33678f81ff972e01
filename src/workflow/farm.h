// Chooses what one run of a farm's workflow builds, and packs that into jobs.
//
// The unit of work is a group: the cells of one project that differ only in their Python, and so share their
// objects. A job holds groups of one system, torch and backend, so it installs one toolkit. A run takes what
// fits GitHub's limits, and leaves the rest to later runs. A cell that needs another project's wheel is
// built only once that wheel is published, so no job waits for another.
#pragma once

#include <string>
#include <vector>

#include "plan/job_file.h"
#include "plan/projects.h"
#include "workflow/history.h"
#include "workflow/jobs.h"

namespace gpuwheel::workflow {

struct FarmJob {
  Job job;  // without options; its cells are `PROJECT/ID`
  Seconds estimate{};
  std::vector<plan::JobProject> projects{};
};

// Cells that the destination lacks, and that this run does not build.
struct Postponed {
  std::string project;
  std::string reason;
  std::size_t cells = 0;
};

struct FarmRun {
  std::vector<FarmJob> jobs;
  std::vector<Postponed> postponed;
  bool requires_device_code = true;  // of every wheel that the run builds
  Findings notes;                    // with an error for each project that no run can build
};

struct FarmLimits {
  std::size_t most_jobs = most_matrix_jobs();
  Time now{};
  bool retry = false;  // do not wait after failed tries
};

// `projects` are without their published cells. Notes each try in `history`.
FarmRun schedule_farm(const std::vector<plan::ProjectPlan>& projects, const plan::CiSettings& ci,
                      const FarmLimits& limits, History& history);

// Removes the wheels in `folder` whose names are published already. A published name is final, and one
// conflict would stop the upload of all the others. Returns a warning for each.
Findings remove_published_wheels(const Path& folder, const plan::PublishedFiles& published);

}  // namespace gpuwheel::workflow
