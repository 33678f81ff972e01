// wheel/ holds Python's packaging formats. This file has a wheel's name:
// name-version[-build]-python-abi-platform.whl.
//
//   package_version.h, requirement.h  PEP 440 and PEP 508
//   dist_info.h                       the folder of METADATA (metadata.h) and RECORD (record.h)
//   tags.h, label.h                   what a name's tags admit, and what its local version claims
//   retag.h                           writes a wheel again under another local version
//
// Invariants:
// - Versions and requirements mean what they mean to Python's `packaging`, which the tests compare with.
// - An edit leaves the bytes of all else as they were, so damage that was there before stays in sight.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuwheel::wheel {

// The parts keep their spelling. Each of the three tags may be a dotted set, as in `py2.py3`.
struct WheelName {
  std::string distribution;
  std::string version;  // with its local part
  std::string build;
  std::string python;
  std::string abi;
  std::string platform;

  static std::optional<WheelName> parse(std::string_view file_name);
  // Of the path's last part. Throws a usage error.
  static WheelName of(const Path& wheel);

  std::string to_string() const;
  std::string public_version() const { return version.substr(0, version.find('+')); }
  std::string local() const;  // without the `+`; empty when there is none
  // Equal for names that installers take for one wheel, such as `A.b-1.0+X-...` and `a_b-1+x-...`.
  std::string identity() const;
  Strings tags() const;  // every `python-abi-platform` of the sets, in lower case
};

}  // namespace gpuwheel::wheel
