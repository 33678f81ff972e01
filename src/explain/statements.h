// From lines as they were saved to lines as the tools printed them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "explain/lines.h"

namespace gpuwheel::explain {

// A line that is not blank, undecorated, and joined again where a console wrapped it.
struct Statement {
  // Where a piece begins that may as well be a line of its own.
  struct Join {
    std::size_t offset = 0;
    std::uint64_t line = 0;
  };

  std::string text;
  std::uint64_t line = 0;
  std::vector<Join> joins;

  std::uint64_t line_at(std::size_t offset) const;
};

// Without what runners and people put in front: timestamps, quote marks, job numbers and indentation.
std::string_view undecorated(std::string_view line);

// `use` may swap the statement for an old one, whose memory is then used again.
void read_statements(const ReadBytes& read, const std::function<void(Statement&)>& use);

}  // namespace gpuwheel::explain
