// The fixed text that every match of a pattern holds.
#pragma once

#include <string_view>
#include <vector>

#include "base/text.h"

namespace gpuwheel::explain {

// What literals are made of: lower-case ASCII letters, digits and `:]#`. It is 0 for all else, which is left
// out, so that neither quotes, spaces nor the code page matter.
constexpr char literal_symbol(char c) {
  if (c == '\x9a' || c == '\xba') return ':';  // the full-width colon ends so in UTF-8 and in GBK
  if (is_letter(c)) return static_cast<char>(c | 0x20);
  return is_digit(c) || c == ':' || c == ']' || c == '#' ? c : '\0';
}

// A match holds at least one literal of each clause. The clause whose shortest literal is longest comes
// first. With `ascii_only`, the same for matches in ASCII text, and no clause also when there can be none.
std::vector<Strings> required_literals(std::string_view pattern, bool ascii_only = false);

}  // namespace gpuwheel::explain
