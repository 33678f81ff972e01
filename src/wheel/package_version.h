// Versions of Python packages, by PEP 440.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/version.h"

namespace gpuwheel::wheel {

struct PackageVersion {
  std::int64_t epoch = 0;
  std::vector<std::int64_t> release;                 // without zeros at the end
  std::optional<std::pair<char, std::int64_t>> pre;  // `a`, `b` or `c`, and its number
  std::optional<std::int64_t> post;
  std::optional<std::int64_t> dev;
  std::string local;              // in normal form
  std::size_t release_parts = 0;  // as written: 3 for 2.0.0

  // Accepts every spelling that PEP 440 does.
  static std::optional<PackageVersion> parse(std::string_view text);
  bool is_prerelease() const { return pre || dev; }
  // Leaves the local parts out.
  std::strong_ordering compare_public(const PackageVersion& other) const;

  std::string to_string() const;  // in normal form

  bool operator==(const PackageVersion& other) const {
    return std::is_eq(compare_public(other)) && local == other.local;
  }
};

// Whether `version` meets specifiers such as `>=2.1, !=2.2.*`; nothing when they are not valid. It answers
// as Python's `packaging` does. Whether to prefer a final release is the caller's choice.
std::optional<bool> satisfies(const PackageVersion& version, std::string_view specifiers);
// Whether specifiers name a pre-release as a bound, as `>=3.0rc1` does. That asks for pre-releases.
bool names_prerelease(std::string_view specifiers);
// Whether some patch release of a Python series meets a Requires-Python. Like pip, it ignores an invalid one.
bool admits_python(std::string_view requires_python, const Version& series);

// The label with `-` and `_` as dots and its case kept; nothing when PEP 440 does not allow it.
std::optional<std::string> spell_local(std::string_view label);

}  // namespace gpuwheel::wheel
