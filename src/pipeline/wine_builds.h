// The Windows cells of a run on Linux. They are built after this machine's own cells, with the same budget.
#pragma once

#include <memory>

#include "pipeline/needed_wheels.h"
#include "pipeline/run.h"
#include "wine/wine.h"

namespace gpuwheel::pipeline {

class WineBuilds {
 public:
  explicit WineBuilds(Run& run) : run_(&run) {}

  // Before any cell is built, and before any download. A cell for which something is missing fails at once.
  // At a terminal, a missing MSVC is offered.
  void add(const plan::ProjectPlan& project, const plan::PlannedCell& planned, std::size_t result,
           Results& results);

  // The projects in the order in which they were added.
  void build(const std::map<std::string, std::unique_ptr<ProjectFiles>>& files, NeededWheels& needed,
             Results& results);

 private:
  // The cells of one project that have the same patches, and so the same copy of the source.
  struct Batch {
    const plan::ProjectPlan* project = nullptr;
    std::vector<plan::PlannedCell> cells;
    std::vector<std::size_t> results;  // their places in Results::cells
  };

  wine::Wine& started_wine();
  void build_batch(const Batch& batch, const steps::Project& project, NeededWheels& needed, Results& results);
  void fail(CellResult& result, const Finding& finding);

  Run* run_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::vector<Batch> batches_;
  bool offered_msvc_ = false;
  std::optional<wine::Wine> wine_;
};

}  // namespace gpuwheel::pipeline
