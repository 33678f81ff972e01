// `gpuwheel build`: every cell of a plan, from source to checked artefact.
#pragma once

#include <string>
#include <vector>

#include "base/finding.h"
#include "base/units.h"
#include "compile/options.h"
#include "plan/plan.h"

namespace gpuwheel::build {

struct Options {
  std::string source;
  plan::Options plan;
  Path out = "dist";
  compile::Options compile;
  bool force = false;
  bool install = false;
};

enum class Status { built, up_to_date, partial, failed, skipped };
std::string_view to_string(Status status);

struct CellResult {
  std::string id;
  Status status = Status::skipped;
  Path artifact{};  // empty when there is none
  Path log{};
  int compiled = 0;
  int reused = 0;
  Findings findings{};
  Strings device_code{};
  Seconds time{};
};

struct Results {
  std::vector<CellResult> cells;
  std::vector<plan::Dropped> dropped;
  Findings findings;  // of the run as a whole
  std::string compile_summary{};
  Path trace{};  // empty when nothing was compiled

  bool succeeded() const;
};

// One failed cell does not stop the others.
Results build_all(const Options& options);

}  // namespace gpuwheel::build
