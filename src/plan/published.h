// Which cells a destination has a file for. File names decide, so one listing serves all cells.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "wheel/name.h"
#include "wheel/package_version.h"

namespace gpuwheel::plan {

// What a project's wheels will be called, as far as is known without a build.
struct Release {
  std::string version{};  // empty when only a build would tell
  // The project's files state the version as a constant. Any other version may gain a local part in the
  // build.
  bool is_constant = false;
  std::string commit{};    // empty outside git
  std::string revision{};  // with which source::fetch_source() gets this very code again
};

// Whether the release tells the cell's file from those of the project's other releases.
bool knows_file_name(const PlannedCell& planned, const Release& release);

struct PublishedFile {
  std::string key;  // within the destination
  std::string url{};
  Strings device_code{};  // as the index's catalog has it; empty when not known

  // Those of `archs` that the file is known to have no machine code for.
  Archs lacks(const Archs& archs) const;
};

struct PublishedCell {
  Cell cell;
  std::string file;  // the last part of the key
  std::string key{};
  std::string url{};
};

class PublishedFiles {
 public:
  explicit PublishedFiles(std::vector<PublishedFile> files);

  // The file that a build of the cell would have the name of; null when there is none, or when the name
  // cannot be known.
  const PublishedFile* find(const PlannedCell& planned, const Release& release) const;
  bool has_name(const std::string& file_name) const { return by_name_.contains(file_name); }

 private:
  struct Wheel {
    wheel::WheelName name;
    wheel::PackageVersion version;
    std::size_t file;  // in files_
  };

  std::vector<PublishedFile> files_;
  std::map<std::string, std::size_t> by_name_;
  std::map<std::string, std::vector<Wheel>> wheels_;  // by project
};

// The wheels and archives at a destination. For GitHub these are the files of all releases, as in the index.
std::vector<PublishedFile> list_destination(const std::string& destination);

// The published file as a file of this machine, downloaded into `folder` if need be. `options` are those that
// the cell was planned with.
Path fetch_published(const PublishedCell& published, const Options& options, const Path& folder);

}  // namespace gpuwheel::plan
