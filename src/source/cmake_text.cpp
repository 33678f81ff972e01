#include "source/cmake_text.h"

#include <algorithm>

namespace gpuwheel::source {
namespace {

// Takes a comment, a quoted argument, a word or one other character off non-empty `text`.
std::string_view take_cmake_token(std::string_view& text) {
  std::size_t end = std::max<std::size_t>(text.find_first_of(" \t\r\n()#\""), 1);
  if (text.starts_with('#')) end = text.find(text.starts_with("#[[") ? "]]" : "\n");
  if (text.starts_with('"')) {
    for (end = 1; end < text.size() && text[end] != '"';) end += text[end] == '\\' ? 2 : 1;
    ++end;
  }
  const std::string_view token = text.substr(0, end);
  text.remove_prefix(token.size());
  return token;
}

}  // namespace

std::vector<CmakeCommand> cmake_commands(std::string_view text) {
  std::vector<CmakeCommand> commands;
  std::string_view last_word;
  int depth = 0;
  while (!text.empty()) {
    std::string_view token = take_cmake_token(text);
    if (token.starts_with('#') || trim(token).empty()) continue;
    if (token == "(") {
      if (depth++ == 0) commands.push_back({lower(last_word), {}});
    } else if (token == ")") {
      depth = std::max(depth - 1, 0);
    } else if (depth == 0) {
      last_word = token;
    } else {
      if (consume(token, "\"")) consume_suffix(token, "\"");
      commands.back().words.emplace_back(token);
    }
  }
  return commands;
}

}  // namespace gpuwheel::source
