// base/ holds what every other folder uses, and does no I/O. This file has the helpers for text.
//
//   error.h, finding.h  the one error type, and what a check has to say
//   value.h             a JSON or TOML document
//   bytes.h             the checked reader of binary data
//   url.h, unicode.h    URLs and UTF-8; secrets.h masks the passwords in a text
//
// Invariants:
// - Every std::string in gpuwheel is UTF-8, and so is Path::string().
// - Nothing here depends on the locale: letters, digits and case are those of ASCII.
// - Text from a stranger's file goes through printable() before it reaches a terminal.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/lists.h"

namespace gpuwheel {

using Path = std::filesystem::path;
using Strings = std::vector<std::string>;

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
constexpr bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
bool all_digits(std::string_view text);  // false when empty
bool is_ascii(std::string_view text);

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool contains(std::string_view text, std::string_view part);
bool includes(const Strings& list, std::string_view item);
// Removes `prefix` or `suffix` if it is there, and says whether it was.
bool consume(std::string_view& text, std::string_view prefix);
bool consume_suffix(std::string_view& text, std::string_view suffix);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// Splits at any of `separators`, and drops empty pieces.
Strings split(std::string_view text, std::string_view separators);
// Splits at LF or CRLF, and keeps empty lines.
Strings split_lines(std::string_view text);
std::string join(const Strings& pieces, std::string_view separator);
// "a, b or c"
std::string join_words(const Strings& pieces, std::string_view conjunction);
// "1 cell", "2 cells"
std::string counted(std::uint64_t count, std::string_view noun);

// Calls to_string() on each item.
template <typename Range>
Strings to_strings(const Range& items) {
  Strings strings;
  for (const auto& item : items) strings.push_back(item.to_string());
  return strings;
}

std::optional<std::int64_t> parse_integer(std::string_view text);
std::string to_hex(std::string_view bytes);

// `*` and `?`; `*` also matches slashes.
bool glob_match(std::string_view pattern, std::string_view text);
// Whether `word` matches one of the globs in `patterns`, which spaces or line ends separate.
bool matches_any(std::string_view word, std::string_view patterns);
// The candidate with the least edit distance; empty when there are none.
std::string nearest(std::string_view word, const Strings& candidates);
// Replaces each `{name}` through `lookup`; `{{` and `}}` are literal braces.
std::string expand_template(std::string_view pattern,
                            const std::function<std::string(std::string_view name)>& lookup);
// Makes text from a stranger's file safe to print: control characters and invalid UTF-8 become `?`.
std::string printable(std::string_view text);

}  // namespace gpuwheel

template <>
struct fmt::formatter<gpuwheel::Path> : fmt::formatter<fmt::string_view> {
  auto format(const gpuwheel::Path& path, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(path.string(), context);
  }
};
