// The headers, objects and libraries that a build took from outside the project. A cell is up to date only
// while they stay the same. What lies in gpuwheel's home is left out, since versions stand for it.
//
// During the build, these files gather in the folder that GPUWHEEL_READS names:
//   *.files   from the launcher: the files that a compile read, one on each line
//   unknown   from the launcher: a compile did not list them
//   *.link    from the Python hook: the words of a link command, one on each line
//   *.ninja   a build.ninja of CMake's, which holds its link commands
#pragma once

#include "build/job.h"

namespace gpuwheel::build {

struct OutsideFiles {
  Strings paths;       // also the places where the linker looked for a library in vain
  std::string digest;  // of their contents; empty when they are not known, and then they never hold

  bool hold(const Job& job) const;
};

Path reads_folder(const Job& job);

// Gathers what the job's build read. `began` is its start by wall_clock(). `has_binaries` tells that
// something was compiled, even if the launcher saw nothing.
OutsideFiles find_outside_files(Job& job, const Variables& variables, std::int64_t began, bool has_binaries);

}  // namespace gpuwheel::build
