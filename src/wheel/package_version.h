// Versions of Python packages, by PEP 440.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwheel::wheel {

struct PackageVersion {
  std::int64_t epoch = 0;
  std::vector<std::int64_t> release;                 // without zeros at the end
  std::optional<std::pair<char, std::int64_t>> pre;  // `a`, `b` or `c`, and its number
  std::optional<std::int64_t> post;
  std::optional<std::int64_t> dev;
  std::string local;  // in normal form

  // Accepts every spelling that PEP 440 does.
  static std::optional<PackageVersion> parse(std::string_view text);
  bool is_prerelease() const { return pre || dev; }
  // Leaves the local parts out.
  std::strong_ordering compare_public(const PackageVersion& other) const;

  bool operator==(const PackageVersion&) const = default;
};

// Whether `version` meets specifiers such as `>=2.1, !=2.2.*`; nothing when they are not valid. Local parts
// are left out, and a pre-release counts like any other version.
std::optional<bool> satisfies(const PackageVersion& version, std::string_view specifiers);

// The label with `-` and `_` as dots and its case kept; nothing when PEP 440 does not allow it.
std::optional<std::string> spell_local(std::string_view label);

}  // namespace gpuwheel::wheel
