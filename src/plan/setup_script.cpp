#include "plan/setup_script.h"

#include <algorithm>
#include <array>

#include "model/gpus.h"

namespace gpuwheel::plan {
namespace {

using Tokens = std::vector<std::string_view>;

bool is_word_character(char c) {
  return is_letter(c) || is_digit(c) || c == '_';
}

// The length of the string literal that `code` begins with.
std::size_t literal_length(std::string_view code) {
  const bool triple = code.size() > 2 && code[1] == code[0] && code[2] == code[0];
  const std::string_view quote = code.substr(0, triple ? 3 : 1);
  for (std::size_t at = quote.size(); at < code.size(); at += code[at] == '\\' ? 2 : 1) {
    if (code.substr(at).starts_with(quote)) return at + quote.size();
    if (code[at] == '\n' && !triple) return at;
  }
  return code.size();
}

// Python's words, string literals with their quotes, and single signs. Comments and spaces are left out.
Tokens python_tokens(std::string_view code) {
  Tokens tokens;
  while (!code.empty()) {
    std::size_t length = 1;
    if (code[0] == '#') length = std::min(code.find('\n'), code.size());
    if (code[0] == '"' || code[0] == '\'') length = literal_length(code);
    if (is_word_character(code[0])) length = std::ranges::find_if_not(code, is_word_character) - code.begin();
    if (code[0] != '#' && code[0] != ' ' && code[0] != '\t') tokens.push_back(code.substr(0, length));
    code.remove_prefix(length);
  }
  return tokens;
}

bool is_literal(std::string_view token) {
  return token.size() >= 2 && (token[0] == '"' || token[0] == '\'') && token.back() == token[0];
}

std::string literal_text(std::string_view token) {
  return is_literal(token) ? std::string(token.substr(1, token.size() - 2)) : "";
}

// The last string on the line that assigns `name`, which for `os.getenv("X", "y")` is the default.
std::string assigned_literal(const Tokens& tokens, std::string_view name) {
  std::string text;
  for (std::size_t i = 0; i + 1 < tokens.size() && text.empty(); ++i) {
    if (tokens[i] != name || tokens[i + 1] != "=" || (i > 0 && tokens[i - 1] != "\n")) continue;
    for (; i < tokens.size() && tokens[i] != "\n"; ++i)
      if (is_literal(tokens[i])) text = literal_text(tokens[i]);
  }
  return text;
}

// Only where `name` is assigned once, and a bare string.
std::string constant_literal(const Tokens& tokens, std::string_view name) {
  Strings values;
  for (std::size_t i = 0; i + 3 < tokens.size(); ++i)
    if (tokens[i] == name && (i == 0 || tokens[i - 1] == "\n" || tokens[i - 1] == ":") &&
        tokens[i + 3] != "," && (tokens[i + 1] == "=" || tokens[i + 1] == "+"))
      values.push_back(tokens[i + 3] == "\n" ? literal_text(tokens[i + 2]) : "");
  return values.size() == 1 ? values[0] : "";
}

// A keyword argument of setup() itself, not of an Extension() inside it. `look_up` resolves a variable.
std::string setup_argument(const Tokens& tokens, std::string_view keyword,
                           decltype(assigned_literal) look_up = assigned_literal) {
  int depth = 0;
  for (std::size_t i = 1; i + 3 < tokens.size(); ++i) {
    if (tokens[i] == "(" && (depth > 0 || tokens[i - 1] == "setup")) ++depth;
    if (tokens[i] == ")" && depth > 0) --depth;
    if (depth != 1 || tokens[i] != keyword || tokens[i + 1] != "=") continue;
    if (!includes({",", ")", "\n"}, tokens[i + 3])) return {};
    return is_literal(tokens[i + 2]) ? literal_text(tokens[i + 2]) : look_up(tokens, tokens[i + 2]);
  }
  return {};
}

// The strings of `keyword=[...]`, up to the first item that is no string.
Strings list_argument(const Tokens& tokens, std::string_view keyword) {
  const std::array<std::string_view, 3> opening{keyword, "=", "["};
  Strings items;
  for (auto token = std::ranges::search(tokens, opening).end(); token != tokens.end(); ++token) {
    if (is_literal(*token))
      items.push_back(literal_text(*token));
    else if (!includes({",", "\n", "\r"}, *token))
      break;
  }
  return items;
}

void add_written_archs(std::string_view literal, Project& project) {
  if (!contains(literal, "arch=compute_") && !contains(literal, "arch=sm_")) return;
  project.sets_archs = true;
  for (const std::string& word : split(literal, "\"' ,=[]\\"))
    if (const std::optional<Arch> arch = Arch::parse(word); arch && word.starts_with("sm_"))
      project.written_archs.push_back(*arch);
}

// As in `getenv("X")`, `environ["X"]`, `environ.get("X")` and `"X" in os.environ`.
bool names_a_variable(const Tokens& tokens, std::size_t at) {
  for (std::size_t i = at < 4 ? 0 : at - 4; i < std::min(at + 6, tokens.size()); ++i)
    if (tokens[i] == "environ" || tokens[i] == "getenv") return true;
  return false;
}

bool is_gpu_switch(const std::string& name) {
  return std::ranges::all_of(name, is_word_character) && lower(name) != name &&
         matches_any(name, "*CUDA* *GPU* *ROCM* *HIP* *KERNEL* *_EXT* *_OPS") &&
         !matches_any(name, "*_HOME *_PATH *_DIR *_ROOT *ARCH* *VERSION* *_DEVICES");
}

}  // namespace

void scan_setup_script(std::string_view script, Project& project) {
  const Tokens tokens = python_tokens(script);
  if (project.name.empty()) project.name = setup_argument(tokens, "name");
  if (project.version.empty()) project.version = setup_argument(tokens, "version", constant_literal);
  if (project.requires_python.empty()) project.requires_python = setup_argument(tokens, "python_requires");
  if (project.dependencies.empty()) project.dependencies = list_argument(tokens, "install_requires");
  project.setup_requires = list_argument(tokens, "setup_requires");
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!is_literal(tokens[i]) || tokens[i].starts_with(R"(""")")) continue;
    add_written_archs(tokens[i], project);
    const std::string text = literal_text(tokens[i]);
    const bool assigned =
        i + 3 < tokens.size() && tokens[i + 1] == "]" && tokens[i + 2] == "=" && tokens[i + 3] != "=";
    if (text == "TORCH_CUDA_ARCH_LIST" && assigned) project.sets_archs = true;
    if (!assigned && names_a_variable(tokens, i) && is_gpu_switch(text) &&
        !includes(project.gpu_switches, text))
      project.gpu_switches.push_back(text);
  }
  project.written_archs = tidy(project.written_archs);
}

}  // namespace gpuwheel::plan
