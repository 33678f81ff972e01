// Which untracked files a build must not see, or cannot need. Files that git tracks are never left out.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "platform/files.h"

namespace gpuwheel::source {

// What a run adds to the project's own files.
struct Surroundings {
  Path out;                       // the output folder, which may lie inside the project
  std::vector<Strings> commands;  // of the configuration; they may name files
};

class Leftovers {
 public:
  Leftovers(const Path& project, const Surroundings& surroundings);

  // The output of an earlier build, an environment or a tool's cache. `at_top` of the project.
  bool is_stale_folder(const Path& folder, const std::string& name, bool at_top) const;
  bool is_stale_file(const Path& file, const std::string& name) const;
  // Whether `folder` is the output folder, also through a link.
  bool is_out(const Path& folder) const;
  // Whether a build script, or a command of the configuration, has this name of a file or a folder.
  bool is_named(const std::string& name) const { return named_.contains(name); }

 private:
  void add_names(const std::string& script, bool quotes_its_paths);

  Path out_;
  bool is_sdist_;
  std::set<std::string> named_;
};

// A library or an object file, by its name.
bool is_compiled(const std::string& name);

}  // namespace gpuwheel::source
