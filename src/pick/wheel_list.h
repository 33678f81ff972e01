// Wheels that a text names: a requirements file, a pyproject.toml or lock file, or a list as people write
// one. It does no I/O.
#pragma once

#include <string_view>
#include <vector>

#include "base/value.h"
#include "io/simple_index.h"
#include "platform/variables.h"

namespace gpuwheel::pick {

struct WheelList {
  // The `url` of each is a URL or a path as it was written, without a fragment. A `name` may be no valid one.
  std::vector<IndexFile> wheels{};
  Strings included{};  // other requirements files, from -r and -c
  Strings indexes{};   // from --index-url, --extra-index-url and --find-links
};

// Without comments, and with each line that ends in a backslash joined to the next, as pip reads them. An
// empty line stands for each that was joined, so that all keep their numbers.
Strings logical_lines(std::string_view text);
// Fills in `${NAME}`. A variable that is not set stays as it is written.
std::string with_variables(std::string_view line, const Variables& variables);

// `variables` fill in `${NAME}`.
WheelList parse_wheel_list(std::string_view text, const Variables& variables);
WheelList wheels_in_toml(const Value& document, const Variables& variables);
IndexFile wheel_at(std::string_view location);

}  // namespace gpuwheel::pick
