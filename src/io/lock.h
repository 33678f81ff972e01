#pragma once

#include <string_view>

#include "platform/files.h"

namespace gpuwheel {

// Excludes other processes while it lives. A killed holder leaves no stale lock.
class FileLock {
 public:
  // Waits for the lock, and says that it waits for `subject` unless that is empty.
  FileLock(const Path& path, std::string_view subject);

 private:
  File file_;
};

}  // namespace gpuwheel
