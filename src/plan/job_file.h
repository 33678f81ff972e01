// The file that tells one job of a farm's workflow what to build. `ci jobs --out` writes it, and
// `build --job` reads it. It pins each source, so that all jobs of a run build the same code.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace gpuwheel::plan {

// A published wheel that another project of the job needs in order to build.
struct NeededWheel {
  std::string cell;
  std::string file;
  std::string url;
};

struct JobProject {
  std::size_t position = 0;  // among the [[project]] tables
  std::string name{};
  std::string revision{};  // as for source::fetch_source()
  Strings cells{};
  std::vector<NeededWheel> needed{};
};

std::string job_file_text(const std::vector<JobProject>& projects);
// Throws a usage error.
std::vector<JobProject> read_job_file(const Path& file);

}  // namespace gpuwheel::plan
