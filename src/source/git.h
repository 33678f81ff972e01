#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuwheel::source {

struct GitLocation {
  std::string url;
  std::string ref;  // a branch, tag or commit; empty for the default branch
  Path subdirectory;
};

// pip's `git+URL@ref#subdirectory=path`, `user@host:path`, and any URL that names no archive.
std::optional<GitLocation> parse_git_location(std::string_view text);
// The project's folder in a checkout, with submodules, under gpuwheel's home.
Path check_out(const GitLocation& location);

// Runs git in `folder` and returns what it printed; throws when it fails.
std::string git(const Path& folder, const Strings& arguments);
// The same for a question: nothing when there is no git, no repository or no answer.
std::optional<std::string> ask_git(const Path& folder, const Strings& arguments);

// Makes the empty folder `copy` a repository with the commits, tags and index of `original`.
// It borrows the objects, so it costs the same for any length of history.
void share_repository(const Path& original, const Path& copy);
// `text` is what the file `patch` held.
void apply_patch(const Path& patch, std::string text, const Path& folder);

}  // namespace gpuwheel::source
