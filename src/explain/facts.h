// The versions and names that a log shows, and what the compatibility data says about them.
#pragma once

#include <optional>

#include "explain/rules.h"
#include "explain/scan.h"

namespace gpuwheel::explain {

// The named groups of the first match; of a group named `oldest_...`, the least number of all matches.
Facts facts_in(const Pattern& pattern, std::string_view plain);
// What holds at a line: its own facts, else those of the nearest line, else the log's first.
Facts facts_at(const MatchedLine& matched_line, const Rules& rules, const Facts& of_log);

// `name` holds when the fact is known; `name < 53` and `name >= other_name` compare versions.
bool holds(std::string_view condition, const Facts& facts);
// Nothing when a `{name}` in it is not known.
std::optional<std::string> fill_in(std::string_view pattern, const Facts& facts);

}  // namespace gpuwheel::explain
