// Notices when a path came to mean another file while the compiler ran. A file's own times do not show that a
// link above it was turned, that a folder was swapped, or that a file was removed. Each check throws
// Uncacheable.
#pragma once

#include <set>

#include "base/text.h"
#include "platform/file_lookup.h"

namespace gpuwheel::compile {

class PathWatch {
 public:
  // Call before the compiler starts, with the source's folder and the include folders.
  explicit PathWatch(const Strings& folders);

  // Each of those folders is still the same folder, and was no other since `began`.
  void check_folders(std::int64_t began) const;
  // For a file, or for a folder below those, which the compiler may have passed through since `began`.
  static void check_link(const std::string& path, std::int64_t began);
  static void check_inner_folder(const std::string& path, std::int64_t began);
  // For a path that is absent now, and whose presence the source tests.
  void check_was_absent(const std::string& path, std::int64_t began) const;

 private:
  struct Folder {
    std::string path;
    std::optional<FileStamp> stamp;
    std::set<std::string> names;  // in lower case
  };
  std::vector<Folder> folders_;
};

}  // namespace gpuwheel::compile
