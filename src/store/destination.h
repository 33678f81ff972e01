// A folder, `s3://bucket/prefix` or `github:owner/repo@tag`.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuwheel::store {

struct Destination {
  enum class Kind { folder, s3, github };
  Kind kind = Kind::folder;
  Path folder{};
  std::string bucket{};
  std::string prefix{};      // empty, or ends with `/`
  std::string repository{};  // owner/repo
  std::string tag{};

  // Throws a usage error.
  static Destination parse(std::string_view text);
  std::string to_string() const;
};

// All after the last `/` of a key.
std::string last_part(std::string_view key);

}  // namespace gpuwheel::store
