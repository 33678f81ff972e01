// The headers, libraries and other files that a build took from outside the project. A cell is up to date
// only while they stay the same. What lies in gpuwheel's home is left out, since versions stand for it.
//
// During the build, these files gather in the folder that GPUWHEEL_READS names:
//   *.files   from the launcher: the files that a compile read or looked for, one on each line
//   unknown   from the launcher: a compile was not cached, so those files are not known
//   *.link    from the Python hook: the words of a link command, one on each line
//   *.script  from the Python hook: the files that a script read, and with a final `/` the folders that it
//   listed
//   *.ninja   a build.ninja of CMake's, which holds its link commands
#pragma once

#include <cstdint>
#include <string>

#include "steps/work_folder.h"

namespace gpuwheel::steps {

// In both functions, `digests` is a file that remembers the digests of unchanged files from run to run.
struct OutsideFiles {
  Strings paths;       // also where a header or a library was looked for in vain; a folder ends in `/`
  std::string digest;  // of their contents; empty when the files are not known

  // False too when the files are not known.
  bool are_unchanged(const Path& digests) const;
};

struct FinishedBuild {
  Variables variables;
  std::int64_t began = 0;           // by wall_clock()
  bool has_binaries = false;        // something was compiled, even if the launcher saw nothing
  std::vector<Strings> commands{};  // the `before` commands, which may name outside files
};

// Gathers what the build in `work` read.
OutsideFiles find_outside_files(const FinishedBuild& build, const WorkFolder& work, const Path& digests,
                                Runner& runner);

}  // namespace gpuwheel::steps
