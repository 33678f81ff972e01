// What tells whether a file is still the same, without reading it.
#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace gpuwheel {

struct FileStamp {
  std::uint64_t device = 0;
  std::uint64_t node = 0;
  std::uint64_t size = 0;
  std::int64_t modified = 0;  // nanoseconds since 1970
  std::int64_t changed = 0;   // the same, but `cp -p`, tar and `touch` cannot set it back

  auto operator<=>(const FileStamp&) const = default;
};

// Now, on the scale of FileStamp's times.
inline std::int64_t wall_clock() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Nothing unless `path` leads to a regular file. `path` is a string, since thousands are asked for in a row.
std::optional<FileStamp> stamp_of(const std::string& path);

}  // namespace gpuwheel
