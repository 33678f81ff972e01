// One pass over a log, which keeps the first line of each kind and judges nothing yet.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "explain/lines.h"
#include "explain/rules.h"

namespace gpuwheel::explain {

struct MatchedLine {
  std::uint64_t line = 0;
  std::size_t column = 0;  // of the match
  Strings before;          // the nearest last
  std::string text;
  Strings after;
  Facts captures;
  std::string command{};  // the last compiler or linker command before it
  std::uint64_t command_line = 0;
  std::optional<Role> role{};
  bool is_remark = false;  // a warning, quoted source, or a program's word that it goes on
};

// The lines between two successes.
struct LogSection {
  std::map<std::size_t, MatchedLine> signs;  // by the sign's number
  std::map<Role, MatchedLine> errors;
  bool failed = false;  // whether a tool said that it gave up
};

struct Evidence {
  LogSection current;
  LogSection earlier;                 // what came before the last success, which may have been another job's
  Facts facts;                        // the first value of each
  std::vector<MatchedLine> suspects;  // the first lines after the last success that read like a failure
  Strings last_lines;
};

Evidence scan_log(const Rules& rules, const ReadBytes& read);

}  // namespace gpuwheel::explain
