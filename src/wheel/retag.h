// Changes a wheel's local version without unpacking it.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/text.h"

namespace gpuwheel::wheel {

struct RetagOptions {
  // Replaces any local part, and empty text removes it. Nothing keeps the file name's, which mends a wheel
  // that was only renamed.
  std::optional<std::string> local;
  std::string torch_requirement;  // `torch==2.11.*` replaces or adds the Requires-Dist; empty leaves it
  std::map<std::string, std::string> dist_info_files;  // added or replaced, such as `gpuwheel.json`
};

// Returns the new wheel's path. The old wheel stays, unless that is the same path. Another file with
// other bytes under the new name is a `conflict` error.
Path retag(const Path& wheel, const RetagOptions& options, const Path& out_folder);

}  // namespace gpuwheel::wheel
