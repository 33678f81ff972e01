// What a check has to say. Ids are one vocabulary across all commands.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/finding_id.h"
#include "base/value.h"

namespace gpuwheel {

enum class Severity { error, warning, note };

struct Finding {
  FindingId id;
  Severity severity = Severity::error;
  std::string message;
  std::string hint;
  std::uint64_t line = 0;  // in a log, from 1; 0 when it comes from no log

  bool operator==(const Finding&) const = default;
};

using Findings = std::vector<Finding>;

std::string_view to_string(Severity severity);
bool has_error(const Findings& findings);

Value to_value(const Finding& finding);
Value to_value(const Findings& findings);
Findings findings_from(const Value& array);

}  // namespace gpuwheel
