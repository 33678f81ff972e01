#include "compile/mentions.h"

#include <algorithm>

namespace gpuwheel::compile {
namespace {

// From `start` to the end of the line, and of the lines that continue it.
std::string_view logical_line(std::string_view text, std::size_t start) {
  std::size_t end = text.find('\n', start);
  while (end != std::string_view::npos &&
         (text.substr(0, end).ends_with('\\') || text.substr(0, end).ends_with("\\\r")))
    end = text.find('\n', end + 1);
  return text.substr(start, end == std::string_view::npos ? end : end - start);
}

// The same line as the preprocessor sees it: a comment is a space, and may hold line ends.
std::string line_without_comments(std::string_view text) {
  constexpr std::size_t longest_comment = 65'536;
  std::string result;
  for (;;) {
    const std::string_view line = logical_line(text, 0);
    const std::size_t open = line.find("/*");
    const std::size_t length =
        open == std::string_view::npos ? open : text.substr(open + 2, longest_comment).find("*/");
    if (length == std::string_view::npos) return result.append(line);
    result.append(line.substr(0, open)) += ' ';
    text.remove_prefix(open + length + 4);
  }
}

std::string_view line_before(std::string_view text, std::size_t at) {
  text = text.substr(0, at);
  return trim(text.substr(text.rfind('\n') + 1));
}

bool has_outside_comments(std::string_view text, std::string_view word) {
  for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const std::string_view before = line_before(text, at);
    if (!contains(before.substr(0, before.find_first_of("\"*")), "//")) return true;
  }
  return false;
}

void read_include(std::string_view rest, Mentions& found) {
  rest = trim(rest);
  const std::size_t end = rest.find(rest.starts_with('<') ? '>' : '"', 1);
  if ((rest.starts_with('<') || rest.starts_with('"')) && end != std::string_view::npos) {
    (rest.starts_with('<') ? found.angled : found.quoted).emplace_back(rest.substr(1, end - 1));
  } else {
    found.computes = true;
    find_header_names(rest, found.tested);
  }
}

bool opens_test(std::string_view before) {
  before = trim(before);
  if (!consume_suffix(before, "(")) return false;
  return trim(before).ends_with("has_include") || trim(before).ends_with("has_include_next");
}

void read_directive(std::string_view line, Mentions& found) {
  line = trim(line);
  if (consume(line, "include_next") || consume(line, "include")) {
    read_include(line, found);
  } else if (consume(line, "embed") || consume(line, "import") || consume(line, "using")) {
    if (trim(line).starts_with('"') || trim(line).starts_with('<'))
      found.why_uncacheable = "#embed, #import or #using";
  } else if (line.starts_with("if") || line.starts_with("elif")) {
    find_header_names(line, found.tested);
  } else if (line.starts_with("define")) {
    // Either the macro is a name, or it tests for one.
    const bool is_name = split(line, " \t\r\n\\").size() == 3 && (line.ends_with('"') || line.ends_with('>'));
    if (is_name || contains(line, "/") || contains(lower(line), "include"))
      find_header_names(line, found.tested);
  }
}

// `line` follows the `#`, and has no block comments.
void keep_directive(std::string_view line, Mentions& found) {
  const std::string joined = replace_all(replace_all(line, "\\\r\n", ""), "\\\n", "");
  std::string_view rest = trim(joined);
  for (std::size_t at = 0; (at = rest.find("//", at)) != std::string_view::npos; ++at)
    if (std::ranges::count(rest.substr(0, at), '"') % 2 == 0) rest = rest.substr(0, at);
  if (consume(rest, "define"))
    found.directives.definitions.emplace_back(rest);
  else if ((consume(rest, "if") || consume(rest, "elif")) && !rest.starts_with("def") &&
           !rest.starts_with("ndef"))
    found.directives.conditions.emplace_back(rest);
  else if (consume(rest, "pragma") && trim(rest) == "once")
    found.is_read_once = true;
}

}  // namespace

void find_header_names(std::string_view text, Strings& names) {
  const auto in_path = [](char c) {
    return is_letter(c) || is_digit(c) || (c & 0x80) != 0 || contains("_-+./", {&c, 1});
  };
  for (std::size_t at = 0; (at = text.find_first_of("<\"", at)) != std::string_view::npos;) {
    const bool is_name = opens_test(text.substr(0, at));
    const char closer = text[at++] == '<' ? '>' : '"';
    std::size_t end = at;
    while (end < text.size() && (is_name ? text[end] != closer : in_path(text[end]))) ++end;
    if (end > at && text.substr(end).starts_with(closer)) names.emplace_back(text.substr(at, end - at));
  }
}

Mentions find_mentions(std::string_view text) {
  Mentions found;
  for (std::size_t at = 0; (at = text.find('#', at)) != std::string_view::npos;) {
    const std::string_view before = line_before(text, at);
    const bool begins_line = before.empty() || before == "\xEF\xBB\xBF" || before.ends_with("*/");
    const std::string_view line = logical_line(text, at + 1);
    if (begins_line) {
      read_directive(line, found);
      const std::string plain =
          contains(line, "/*") ? line_without_comments(text.substr(at + 1)) : std::string(line);
      // Both ways, since `/*` may be part of a string.
      if (plain != line) read_directive(plain, found);
      keep_directive(plain, found);
    }
    at += 1 + (begins_line ? line.size() : std::min(line.find('\n'), line.size()));
  }
  found.is_read_once = found.is_read_once || contains(text, "\"once\"") || contains(text, "pragma(once");
  for (const std::string_view word :
       {"__DATE__", "__TIME__", "__TIMESTAMP__", ".incbin", "\".include", ".include \\\"", ".include\\"})
    if (has_outside_comments(text, word)) found.why_uncacheable = word;
  return found;
}

}  // namespace gpuwheel::compile
