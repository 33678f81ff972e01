// The last step: the way of a wheel or an archive into the output folder.
//
// `publish` takes all that lies at the top of that folder. So what a cell made earlier waits in `.outdated/`
// below it from the moment when the cell starts to build until the cell has succeeded again.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "steps/record.h"

namespace gpuwheel::steps {

// One for each run. Safe from several threads. In each call, `record` describes the cell's earlier artefact.
class OutputFolder {
 public:
  explicit OutputFolder(const Path& folder);

  const Path& path() const { return path_; }
  // Throws a usage error. The folder itself is made only for an artefact.
  void check_writable() const;

  // For a cell whose inputs are unchanged. Returns the earlier artefact's path if that file is unchanged too.
  std::optional<Path> keep(const Record& record, const std::string& cell);
  // Before a build, so that not even a killed build leaves the earlier artefact to be published.
  void set_aside(const Record& record);
  // Copies a checked `file` in, and returns its new path. `source` is the digest of the project's files.
  Path deliver(const Path& file, const std::string& cell, const Record& record, const std::string& source);
  // Tells where the earlier artefact is, if it is still set aside.
  std::optional<Finding> outdated_note(const Record& record) const;

 private:
  Path outdated() const { return path_ / ".outdated"; }
  void bring_back(const Record& record) const;
  void remove_outdated_if_empty() const;

  Path path_;
  mutable std::mutex mutex_;
  std::map<Path, std::string> results_;  // each artefact of this run, and the first cell that gave it
};

}  // namespace gpuwheel::steps
