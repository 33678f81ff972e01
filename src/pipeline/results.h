// What a run of `gpuwheel build` gave, as plain data.
#pragma once

#include <string>
#include <vector>

#include "base/finding.h"
#include "base/units.h"
#include "fixes/applied.h"
#include "plan/plan.h"

namespace gpuwheel::pipeline {

enum class Status { built, up_to_date, partial, failed, skipped };
std::string_view to_string(Status status);

struct CellResult {
  Cell cell;
  Status status = Status::skipped;
  Path artifact{};          // empty when there is none on this machine
  std::string published{};  // the artefact's name, where the destination has it already
  Path log{};
  int compiled = 0;
  int reused = 0;
  Findings findings{};
  fixes::AppliedFixes fixes{};
  Strings device_code{};
  Seconds time{};  // without the waits for other cells
};

struct Results {
  Strings projects;  // their names, also of those that have no cell because they could not be read
  std::vector<CellResult> cells;
  std::vector<plan::Dropped> dropped;
  Findings findings;  // of the run as a whole
  std::string compile_summary{};
  Path trace{};  // empty when nothing was compiled
  Seconds time{};

  bool succeeded() const;
};

// The closing table: the cells of one project, or several projects against their cells.
std::string describe(const Results& results);
Value to_value(const Results& results);

}  // namespace gpuwheel::pipeline
