// The root cause of a failure, from its log.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/finding.h"
#include "explain/lines.h"
#include "explain/rules.h"

namespace gpuwheel::explain {

struct Diagnosis {
  // What the line is: one that a rule knows, the first error, or only a tool's word that it failed.
  enum class Kind { cause, error, summary };
  Kind kind = Kind::cause;
  Finding finding;  // its message is the meaning alone
  Strings excerpt;  // the decisive line; for an unknown cause also those that follow it
};

struct Explanation {
  std::vector<Diagnosis> diagnoses;  // the most likely root cause first; none when the log shows no failure
  Strings last_lines;
};

// `failed` says that the command is known to have failed, whatever its output looks like.
Explanation explain_log(const Rules& rules, const ReadBytes& read, bool failed = false);
// The known cause that one error message states; nothing when no rule knows the message.
std::optional<Finding> cause_of(const Rules& rules, std::string_view message);

}  // namespace gpuwheel::explain
