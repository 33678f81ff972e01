// Changes a wheel's local version without unpacking it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/text.h"

namespace gpuwheel::wheel {

struct RetagOptions {
  // Replaces any local part, and empty text removes it. Nothing keeps the file name's, which repairs a wheel
  // that was only renamed.
  std::optional<std::string> local;
  std::string torch_requirement;  // `torch==2.11.*` replaces or adds the Requires-Dist; empty leaves it
  std::map<std::string, std::string> dist_info_files;  // added or replaced, such as `gpuwheel.json`
  // With a version, the wheel's own requirements on torch stay beside the new one if they admit that torch.
  std::string torch_version{};
  std::map<std::string, std::function<void(std::string& bytes)>> edits{};  // by member
  std::string platform{};  // replaces the platform tag; empty leaves it
  // Gives the members one order, one time and one of two modes, so that equal files give an equal wheel.
  bool normalise = false;
};

// Returns the new wheel's path. The old wheel stays, unless that is the same path. Another file with
// other bytes under the new name is a `conflict` error.
Path retag(const Path& wheel, const RetagOptions& options, const Path& out_folder);

}  // namespace gpuwheel::wheel
