#pragma once

#include <optional>
#include <string_view>

#include "platform/files.h"

namespace gpuwheel {

// Excludes other processes and threads while it lives. A killed holder leaves no stale lock.
class FileLock {
 public:
  // Waits for the lock, and says that it waits for `subject` unless that is empty.
  FileLock(const Path& path, std::string_view subject);

  // Nothing when another process holds it.
  static std::optional<FileLock> if_free(const Path& path);

 private:
  explicit FileLock(File file) : file_(std::move(file)) {}

  File file_;
};

}  // namespace gpuwheel
