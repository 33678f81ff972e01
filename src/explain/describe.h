#pragma once

#include <string>

#include "explain/explain.h"

namespace gpuwheel::explain {

// The findings with their lines, for a terminal.
std::string describe(const Explanation& explanation);
// The same as JSON. A message ends with its decisive line, which is also `text`.
Value findings_value(const Explanation& explanation);

// docs/troubleshooting.md.
std::string troubleshooting_page(const Rules& rules);

}  // namespace gpuwheel::explain
