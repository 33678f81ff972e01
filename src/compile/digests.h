// The digests of files, remembered for as long as their stamps hold.
#pragma once

#include <string>
#include <unordered_map>

#include "base/text.h"
#include "platform/file_lookup.h"

namespace gpuwheel::compile {

// Whether a change to the file from now on will change its stamp. A second change within one tick of a file
// system's clock would not.
bool has_settled(const FileStamp& stamp);
// For a missing `path`: its first part that is missing, which stands for everything below. Else `path`.
std::string first_missing_part(const std::string& path);

class Digests {
 public:
  // `memo` is the file that they are remembered in.
  explicit Digests(Path memo);

  // Empty when there is no such file.
  std::string of(const std::string& path);
  std::string of(const std::string& path, FileLookup& files);
  // For a caller that has read the file itself, and found the same stamp before and after.
  void remember(const std::string& path, const FileStamp& stamp, const std::string& digest);
  // A failure only costs time later.
  void save() noexcept;

 private:
  struct Known {
    FileStamp stamp;
    std::string digest;
  };

  Path memo_;
  std::unordered_map<std::string, Known> known_;
  bool changed_ = false;
};

}  // namespace gpuwheel::compile
