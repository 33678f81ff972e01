#include "explain/escapes.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/text.h"
#include "base/unicode.h"

namespace gpuwheel::explain {
namespace {

// The length of the escape that begins with a backslash and `letter`.
std::size_t escape_size(char letter) {
  if (letter == 'u') return 6;
  return letter == 'x' ? 4 : 2;
}

std::string unescaped(std::string_view escape) {
  const char letter = escape[1];
  if (letter == 'n' || letter == 'r') return "\r";
  if (letter == 't') return "\t";
  if (escape.size() == 2) return {letter};
  unsigned code = 0;
  std::from_chars(escape.data() + 2, escape.data() + escape.size(), code, 16);
  if (letter == 'x') return {static_cast<char>(code)};
  std::string text;
  append_utf8(text, code);
  return text;
}

}  // namespace

bool is_escaped(std::string_view start) {
  std::ptrdiff_t line_ends = 0;
  for (std::size_t at = start.find('\\'); at < start.size() - 1; at = start.find('\\', at + 2)) {
    if (!contains("\\\"'/nrtbfux", start.substr(at + 1, 1))) return false;
    line_ends += start[at + 1] == 'n' ? 1 : 0;
  }
  const std::string_view text = trim(start);
  return line_ends > 0 && (text.starts_with('{') || line_ends > std::ranges::count(text, '\n'));
}

std::string Unescaper::unescape(std::string_view block) {
  const std::string whole = std::exchange(pending_, {}) + std::string(block);
  std::string text;
  for (std::string_view rest = whole; !rest.empty();) {
    const std::size_t plain = std::min(rest.find('\\'), rest.size());
    text += rest.substr(0, plain);
    rest.remove_prefix(plain);
    if (rest.size() < 2 || rest.size() < escape_size(rest[1])) {
      pending_ = rest;
      break;
    }
    text += unescaped(rest.substr(0, escape_size(rest[1])));
    rest.remove_prefix(escape_size(rest[1]));
  }
  return text;
}

}  // namespace gpuwheel::explain
