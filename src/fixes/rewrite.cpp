#include "fixes/rewrite.h"

#include <algorithm>

namespace gpuwheel::fixes {
namespace {

bool is_name_character(char c) {
  return is_letter(c) || is_digit(c) || c == '_';
}

std::size_t after(std::string_view code, std::string_view closer, std::size_t from) {
  const std::size_t at = code.find(closer, from);
  return at == std::string_view::npos ? code.size() : at + closer.size();
}

// For a comment that begins with `//`, and for a literal. A backslash continues either.
std::size_t end_of_run(std::string_view code, std::size_t from, char closer) {
  std::size_t at = from;
  while (at < code.size() && code[at] != closer && code[at] != '\n') {
    const bool escapes = code[at] == '\\';
    at += escapes && code.substr(at + 1, 2) == "\r\n" ? 2 : 0;
    at += escapes && code[at] == '\\' ? 2 : 1;
  }
  return std::min(at, code.size());
}

// The `'` of 1'000 opens no literal, and that of L'a' does.
bool separates_digits(std::string_view code, std::size_t quote) {
  std::size_t start = quote;
  while (start > 0 && is_name_character(code[start - 1])) --start;
  return start < quote && (is_digit(code[start]) || (start > 0 && code[start - 1] == '\''));
}

bool names_header(std::string_view code, std::size_t quote) {
  const std::string_view before = code.substr(0, quote);
  return before.substr(0, before.find_last_not_of(" \t") + 1).ends_with("include");
}

std::string blanked(std::string_view code, bool strings_too) {
  constexpr std::size_t longest_delimiter = 16;
  std::string text(code);
  const auto blank = [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i)
      if (text[i] != '\n' && text[i] != '\r') text[i] = ' ';
  };
  for (std::size_t at = 0; (at = code.find_first_of("/\"'", at)) != std::string_view::npos;) {
    const char first = code[at];
    std::size_t end = at + 1;
    if (first == '/') {
      if (code.substr(at, 2) == "//") end = end_of_run(code, at, '\n');
      if (code.substr(at, 2) == "/*") end = after(code, "*/", at + 2);
      if (end > at + 1) blank(at, end);
    } else if (first == '"' || !separates_digits(code, at)) {
      const std::size_t open = code.substr(at + 1, longest_delimiter + 1).find('(');
      if (first == '"' && at > 0 && code[at - 1] == 'R' && open != std::string_view::npos)
        end = after(code, fmt::format("){}\"", code.substr(at + 1, open)), at);
      else
        end = std::min(end_of_run(code, at + 1, first) + 1, code.size());
      if (strings_too && !names_header(code, at)) blank(at + 1, end - 1);
    }
    at = end;
  }
  return text;
}

// `list` is the original text, and `visible` the same without comments and strings.
std::string with_items_wrapped(std::string_view list, std::string_view visible, std::string_view wrapper) {
  std::string text;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= list.size(); ++i) {
    const char c = i < list.size() ? visible[i] : ',';
    depth += static_cast<int>(c == '(' || c == '[') - static_cast<int>(c == ')' || c == ']');
    if (i < list.size() && (c != ',' || depth != 0)) continue;
    const std::string_view item = trim(visible.substr(start, i - start));
    const std::size_t begin = item.empty() ? i : static_cast<std::size_t>(item.data() - visible.data());
    const std::string_view original = list.substr(begin, item.size());
    const bool is_plain = item.empty() || all_digits(item.substr(item.starts_with('-') ? 1 : 0)) ||
                          item.starts_with(wrapper.substr(0, wrapper.find('\\')));
    text += list.substr(start, begin - start);
    text += is_plain ? std::string(original) : fill_in(wrapper, {original});
    text += list.substr(begin + item.size(), i + 1 - begin - item.size());
    start = i + 1;
  }
  return text;
}

}  // namespace

bool is_code_file(std::string_view name) {
  return matches_any(lower(name),
                     "*.c *.cc *.cpp *.cxx *.cu *.hip *.h *.hh *.hpp *.hxx *.cuh *.inl *.inc *.tpp");
}

std::string without_comments(std::string_view code) {
  return blanked(code, false);
}

std::string without_comment_lines(std::string_view script) {
  std::string text;
  for (const std::string& line : split_lines(script))
    text += (trim(line).starts_with('#') ? "" : line) + "\n";
  return text;
}

bool takes_file(const Rewrite& rewrite, std::string_view name) {
  if (rewrite.rules.empty()) return false;
  return rewrite.files.empty() ? is_code_file(name)
                               : matches_any(name.substr(name.rfind('/') + 1), rewrite.files);
}

std::string rewritten(const Rewrite& rewrite, std::string_view name, std::string_view text) {
  const std::string searched = is_code_file(name) ? blanked(text, true) : std::string(text);
  const auto place_of = [&](std::string_view piece) {
    return static_cast<std::size_t>(piece.data() - searched.data());
  };
  // Each rule's next match is kept until the text before it is done, so each rule passes the text once.
  std::vector<std::optional<Groups>> next;
  next.reserve(rewrite.rules.size());
  for (const Replacement& rule : rewrite.rules) next.push_back(rule.pattern.find(searched));
  std::string result;
  for (std::size_t done = 0;;) {
    std::optional<std::size_t> first;
    for (std::size_t i = 0; i < next.size(); ++i) {
      if (next[i] && place_of(next[i]->front()) < done)
        next[i] = rewrite.rules[i].pattern.find(searched, done);
      if (next[i] && next[i]->front().empty()) next[i].reset();
      if (next[i] && (!first || place_of(next[i]->front()) < place_of(next[*first]->front()))) first = i;
    }
    if (!first) return result.append(text.substr(done));
    const Groups& found = *next[*first];
    Groups groups;
    for (const std::string_view piece : found)
      groups.push_back(piece.empty() ? piece : text.substr(place_of(piece), piece.size()));
    std::string list;
    if (!rewrite.each_item.empty() && groups.size() > 2)
      groups[2] = list = with_items_wrapped(groups[2], found[2], rewrite.each_item);
    result.append(text.substr(done, place_of(found[0]) - done));
    result += fill_in(rewrite.rules[*first].text, groups);
    done = place_of(found[0]) + found[0].size();
  }
}

}  // namespace gpuwheel::fixes
