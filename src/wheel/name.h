// A wheel's file name: name-version[-build]-python-abi-platform.whl.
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
