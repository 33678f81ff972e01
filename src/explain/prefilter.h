// Says in one pass over a line which of many patterns can match it, so that most lines meet none.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace gpuwheel::explain {

// Every match of `pattern` holds one of these, once all but letters and digits is left out. They are in lower
// case. Empty when the pattern has no such literal.
Strings required_literals(std::string_view pattern);
// The same from another part of the pattern, where it has one. A word such as `error` alone tells little.
Strings further_literals(std::string_view pattern);

// An Aho-Corasick automaton that sees only ASCII letters and digits, and so works on text of any code page.
class Prefilter {
 public:
  // One list of literals per pattern.
  explicit Prefilter(const std::vector<Strings>& literals = {});

  // Replaces `found` with the numbers of the patterns, in rising order.
  void candidates(std::string_view text, std::vector<std::uint32_t>& found) const;

 private:
  static constexpr std::size_t symbols = 37;  // 0 stands for all that is ignored
  static constexpr std::uint32_t ends_here = 1U << 31;

  void link_failures();

  std::array<std::uint8_t, 256> symbol_of_{};
  // Rows of `symbols` entries. An entry is the start of the next row, plus `ends_here` if literals end there.
  std::vector<std::uint32_t> next_;
  std::vector<std::vector<std::uint32_t>> ending_;  // by row
};

}  // namespace gpuwheel::explain
