// The text of a project in which fixes look for their signs.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "fixes/fix.h"

namespace gpuwheel::fixes {

// A source and the headers of `project` that it includes, nearest first, without their comments. The reading
// stops at a limit, so that a cache hit stays quick; a fault further down shows as an error.
std::string text_of_source(const Path& source, const Strings& include_folders, const Path& project);

// The code and the build scripts of a project, without those of the libraries that it bundles.
class ProjectText {
 public:
  explicit ProjectText(const Path& folder);

  // The bytes of each file, by its name from the project's folder.
  const Texts& files() const { return files_; }
  // Applies `rewrite` to the text held here. Returns the names of the files that changed.
  Strings apply(const Rewrite& rewrite);
  void set(const std::string& name, std::string bytes) { files_[name] = std::move(bytes); }

  // The files in which `fix` finds its `source` or `script`. None when its `unless` is anywhere among them,
  // or its `only-with` is nowhere.
  Strings files_with_sign(const Fix& fix) const;
  // Of the first match in the file, from 1; 0 when there is none.
  std::size_t line_of(const Regex& pattern, const std::string& name) const;
  bool holds(const Regex& pattern) const;
  // The groups of each match of the entry's `script`.
  std::vector<Strings> script_matches(const Fix& fix) const;

 private:
  void add_folder(const Path& folder, const std::string& prefix);

  Texts files_;
  Texts searched_;  // the files as they were read, without comments
};

}  // namespace gpuwheel::fixes
