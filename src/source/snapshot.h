// The files of a project that a build sees: all but stale build output.
#pragma once

#include <string>
#include <vector>

#include "source/source.h"

namespace gpuwheel::source {

struct Snapshot {
  Path root;                       // the project's folder, or the top of the repository that tracks it
  Path project;                    // from the root
  std::vector<Path> files;         // from the root; also links and empty folders
  std::vector<Path> repositories;  // from the root, outermost first
  std::string commit;              // empty outside git
  std::string git_fault;           // why a repository could not be read
  std::string digest;              // of all names and contents, and of git's version data
};

// `outputs` are folders that gpuwheel writes to, which are left out should they lie inside the project.
Snapshot take_snapshot(const Source& source, const std::vector<Path>& outputs);

// Fills the missing or empty folder `destination`, and returns the project's folder in it.
Path copy_snapshot(const Snapshot& snapshot, const Path& destination);

}  // namespace gpuwheel::source
