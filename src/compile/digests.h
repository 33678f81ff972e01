// The digests of files, remembered for as long as their stamps hold.
#pragma once

#include <string>
#include <unordered_map>

#include "base/text.h"
#include "platform/stamp.h"

namespace gpuwheel::compile {

class Digests {
 public:
  explicit Digests(Path memo);

  // Empty when there is no such file.
  std::string of(const std::string& path);
  // For a caller that has read the file itself, after taking its stamp.
  std::string add(const std::string& path, const FileStamp& stamp, std::string_view content);
  // A failure only costs time later.
  void save() noexcept;

 private:
  struct Known {
    FileStamp stamp;
    std::string digest;
  };
  void remember(const std::string& path, const FileStamp& stamp, const std::string& digest);

  Path memo_;
  std::unordered_map<std::string, Known> known_;
  bool changed_ = false;
};

// A checksum and a format number in front of `content`, so that damage is noticed.
std::string seal(std::string_view content);
std::optional<std::string> unseal(std::string sealed);
// Nothing when the file is missing or damaged.
std::optional<std::string> read_sealed(const Path& path);

}  // namespace gpuwheel::compile
