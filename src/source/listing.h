// Lists the files of a project that a build sees: all but the leftovers of earlier work.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/stamp.h"
#include "source/leftovers.h"
#include "source/source.h"

namespace gpuwheel::source {

struct Item {
  enum class Kind { file, empty_folder, link };

  Kind kind = Kind::file;
  Path name;    // in the copy, from its root
  Path origin;  // where a file's bytes lie; for a link, its target as written
  // Tells whether the file has changed since. Nothing for a file that git ignores: it belongs to no
  // revision, and may be a log that never rests.
  std::optional<FileStamp> stamp{};
  // An untracked library or object. The build gets it with an old time, so that whatever can make it again
  // does.
  bool prebuilt = false;

  bool operator==(const Item&) const = default;
};

struct Repository {
  Path name;               // from the root
  Strings replaced_links;  // from the repository; the copy has their targets in their place
};

struct Listing {
  Path root;     // the project's folder, or the top of the repository that tracks it
  Path project;  // from the root
  std::vector<Item> items;
  std::vector<Repository> repositories;  // outermost first
  std::string commit;                    // empty outside git
  std::string description;               // of the commit by its nearest tag
  std::vector<Path> too_large;           // left out for their size
};

// Throws when the project lies in a repository that git cannot read.
Listing list_project(const Source& source, const Surroundings& surroundings);

}  // namespace gpuwheel::source
