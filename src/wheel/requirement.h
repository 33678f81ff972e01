// Requirements and their environment markers, by PEP 508. It accepts what Python's `packaging` does.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "wheel/tags.h"

namespace gpuwheel::wheel {

// `name[extra] >= 1, < 2 ; marker`, or `name[extra] @ url ; marker`.
struct Requirement {
  std::string project;  // in normal form
  Strings extras{};
  std::string specifiers{};  // without spaces and brackets: `>=1,<2`
  std::string url{};
  std::string marker{};

  static std::optional<Requirement> parse(std::string_view text);
};

using MarkerVariables = std::map<std::string, std::string, std::less<>>;

bool is_marker(std::string_view text);
// Nothing when the marker is not valid, reads a variable that is not given, or compares what has no order.
std::optional<bool> evaluate_marker(std::string_view marker, const MarkerVariables& variables);
// The variables that a Python's version and a platform decide, for one patch release of that Python.
MarkerVariables marker_variables(const PythonVersion& python, int patch, const Platform& platform);
// Whether the marker is false for that Python and platform, whatever else holds. An empty one never is.
bool marker_excludes(std::string_view marker, const PythonVersion& python, const Platform& platform);

}  // namespace gpuwheel::wheel
