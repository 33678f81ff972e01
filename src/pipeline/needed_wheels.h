// Hands the wheel of one project to the builds of the projects that need it.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "io/staged.h"
#include "pipeline/results.h"
#include "plan/projects.h"

namespace gpuwheel::pipeline {

// Safe from several threads.
class NeededWheels {
 public:
  NeededWheels(const std::vector<plan::ProjectPlan>& projects, const plan::Options& options);

  void add(const CellResult& finished);
  // The wheels that `project` needs for `cell`: those of this run's cells with the same id, which must have
  // finished, or those at the destination. A needed project without such a cell is left to the package index.
  // Throws `dependency-failed` when a needed project or cell gave no wheel.
  std::vector<Path> of(const plan::ProjectPlan& project, const Cell& cell);

 private:
  std::optional<Path> wheel_of(const plan::ProjectPlan& needed, const std::string& id);

  std::map<std::string, const plan::ProjectPlan*> projects_;  // only those that another project needs
  const plan::Options* options_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Path> wheels_;  // by project and id; empty for a failed cell
  std::optional<TemporaryFolder> downloads_;
};

}  // namespace gpuwheel::pipeline
