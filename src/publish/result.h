// What a run changed, or would change.
#pragma once

#include <string>
#include <vector>

#include "base/finding.h"
#include "base/text.h"

namespace gpuwheel::publish {

enum class Action { upload, unchanged, conflict, yank, unyank };

struct Change {
  Path path;        // empty for what gpuwheel makes itself
  std::string key;  // in a bucket, with the destination's prefix
  Action action = Action::upload;
  bool replaces = false;
  std::uint64_t size = 0;
  std::string sha256{};
  std::string url{};
};

struct Result {
  std::string destination;
  bool dry_run = true;
  bool applied = false;  // false in a dry run, and when a fault stopped the run before its first write
  std::vector<Change> files;
  std::vector<Change> index;  // pages, and the files beside wheels
  Strings index_urls;
  Findings findings;

  bool failed() const { return has_error(findings); }
};

std::string to_text(const Result& result);
Value to_value(const Result& result);

}  // namespace gpuwheel::publish
