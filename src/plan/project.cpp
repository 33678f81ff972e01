#include "plan/project.h"

#include <algorithm>

#include "base/error.h"
#include "io/text_file.h"
#include "model/gpus.h"
#include "platform/files.h"

namespace gpuwheel::plan {
namespace {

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
std::vector<std::string_view> python_tokens(std::string_view code) {
  std::vector<std::string_view> tokens;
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
std::string assigned_literal(const std::vector<std::string_view>& tokens, std::string_view name) {
  std::string text;
  for (std::size_t i = 0; i + 1 < tokens.size() && text.empty(); ++i) {
    if (tokens[i] != name || tokens[i + 1] != "=" || (i > 0 && tokens[i - 1] != "\n")) continue;
    for (; i < tokens.size() && tokens[i] != "\n"; ++i)
      if (is_literal(tokens[i])) text = literal_text(tokens[i]);
  }
  return text;
}

// Only where `name` is assigned once, and a bare string.
std::string constant_literal(const std::vector<std::string_view>& tokens, std::string_view name) {
  Strings values;
  for (std::size_t i = 0; i + 3 < tokens.size(); ++i)
    if (tokens[i] == name && (i == 0 || tokens[i - 1] == "\n" || tokens[i - 1] == ":") &&
        tokens[i + 3] != "," && (tokens[i + 1] == "=" || tokens[i + 1] == "+"))
      values.push_back(tokens[i + 3] == "\n" ? literal_text(tokens[i + 2]) : "");
  return values.size() == 1 ? values[0] : "";
}

// A keyword argument of setup() itself, not of an Extension() inside it. `look_up` resolves a variable.
std::string setup_argument(const std::vector<std::string_view>& tokens, std::string_view keyword,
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

void add_written_archs(std::string_view literal, Project& project) {
  if (!contains(literal, "arch=compute_") && !contains(literal, "arch=sm_")) return;
  project.sets_archs = true;
  for (const std::string& word : split(literal, "\"' ,=[]\\"))
    if (const std::optional<Arch> arch = Arch::parse(word); arch && word.starts_with("sm_"))
      project.written_archs.push_back(*arch);
}

// `Name: x` of PKG-INFO, or `name = x` of setup.cfg.
std::string field_of(const Path& file, std::string_view key, char sign) {
  if (!is_file(file)) return {};
  for (const std::string& line : split_lines(read_text(file))) {
    const std::size_t at = line.find(sign);
    if (at != std::string::npos && lower(trim(line.substr(0, at))) == key)
      return std::string(trim(line.substr(at + 1)));
  }
  return {};
}

void fill_if_empty(std::string& known, const std::string& more) {
  if (known.empty()) known = more;
}

void read_cmake_project(const Path& file, Project& project) {
  std::string code;
  for (const std::string& line : split_lines(read_text(file))) code += line.substr(0, line.find('#')) + " ";
  for (const std::string& command : split(code, ")")) {
    const Strings words = split(command, " \t(\"");
    if (words.size() < 2 || lower(words[0]) != "project") continue;
    if (!contains(words[1], "$")) project.name = words[1];
    const auto version = std::ranges::find(words, "VERSION");
    if (words.end() - version >= 2 && Version::parse(version[1])) fill_if_empty(project.version, version[1]);
    return;
  }
}

}  // namespace

bool Project::accepts(const PythonVersion& python) const {
  return std::ranges::all_of(split(replace_all(requires_python, " ", ""), ","), [&](std::string_view clause) {
    const std::size_t start = std::min(clause.find_first_of("0123456789"), clause.size());
    const std::string_view sign = clause.substr(0, start);
    const Version bound = Version::leading(clause.substr(start));
    if (bound.empty()) return true;
    if (sign == "<") return python.series < bound;
    if (sign == "<=") return python.series <= bound;
    if (sign == "==") return bound.size() == 1 || python.series == bound.series();
    if (sign == "!=") return !clause.ends_with(".*") || python.series != bound;
    return python.series >= bound.series();
  });
}

void scan_setup_script(std::string_view script, Project& project) {
  const std::vector<std::string_view> tokens = python_tokens(script);
  fill_if_empty(project.name, setup_argument(tokens, "name"));
  fill_if_empty(project.version, setup_argument(tokens, "version", constant_literal));
  fill_if_empty(project.requires_python, setup_argument(tokens, "python_requires"));
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!is_literal(tokens[i]) || tokens[i].starts_with(R"(""")")) continue;
    add_written_archs(tokens[i], project);
    const std::string text = literal_text(tokens[i]);
    const bool assigned =
        i + 3 < tokens.size() && tokens[i + 1] == "]" && tokens[i + 2] == "=" && tokens[i + 3] != "=";
    if (text == "TORCH_CUDA_ARCH_LIST" && assigned) project.sets_archs = true;
    if (text == "py_limited_api") project.limited_api = true;
  }
  project.written_archs = tidy(project.written_archs);
}

Project read_project(const Path& folder) {
  if (!is_folder(folder))
    throw Error::usage(fmt::format("cannot read the project `{}`", folder),
                       is_file(folder) ? "it is a file" : "there is no such folder",
                       "name the folder that holds setup.py, pyproject.toml or CMakeLists.txt");
  const Path script = folder / "setup.py";
  const Path toml = (folder / "pyproject.toml").lexically_normal();
  const Value pyproject = is_file(toml) ? read_toml(toml) : Value();
  Project project{.name = pyproject["project"]["name"].text(),
                  .version = pyproject["project"]["version"].text(),
                  .is_python = is_file(script) || is_file(toml),
                  .has_cmake = is_file(folder / "CMakeLists.txt"),
                  .requires_python = pyproject["project"]["requires-python"].text(),
                  .limited_api = !pyproject["tool"]["scikit-build"]["wheel"]["py-api"].text().empty()};
  fill_if_empty(project.name, field_of(folder / "PKG-INFO", "name", ':'));
  if (is_file(script)) scan_setup_script(read_text(script), project);
  fill_if_empty(project.name, field_of(folder / "setup.cfg", "name", '='));
  fill_if_empty(project.requires_python, field_of(folder / "setup.cfg", "python_requires", '='));
  if (project.has_cmake && project.name.empty()) read_cmake_project(folder / "CMakeLists.txt", project);
  return project;
}

}  // namespace gpuwheel::plan
