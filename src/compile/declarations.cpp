#include "compile/declarations.h"

#include <algorithm>
#include <unordered_map>

namespace gpuwheel::compile {
namespace {

bool is_word_character(char c) {
  return is_letter(c) || is_digit(c) || c == '_' || c == '$' || (c & 0x80) != 0;
}

bool is_one_of(std::string_view token, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, token) != words.end();
}

bool is_class_key(std::string_view token) {
  return is_one_of(token, {"struct", "class", "union", "enum"});
}

// Words that take brackets without declaring anything.
bool takes_brackets(std::string_view token) {
  return is_one_of(token, {"__attribute__", "__attribute", "__declspec", "alignas", "decltype", "__decltype",
                           "__typeof__", "typeof", "noexcept", "throw", "__asm__", "__asm", "asm", "requires",
                           "static_assert", "__pragma"});
}

std::size_t quoted_length(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != text[0] && text[end] != '\n') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

std::size_t token_length(std::string_view text) {
  if (text[0] == '"' || text[0] == '\'') return quoted_length(text);
  if (text[0] == '#') return std::min(text.find('\n'), text.size());
  if (!is_word_character(text[0])) return text.starts_with("::") || text.starts_with("->") ? 2 : 1;
  const bool number = is_digit(text[0]);
  std::size_t end = 1;
  while (end < text.size() &&
         (is_word_character(text[end]) || (number && (text[end] == '\'' || text[end] == '.'))))
    ++end;
  if (end == text.size() || text[end] != '"' ||
      !is_one_of(text.substr(0, end), {"R", "LR", "uR", "UR", "u8R"}))
    return end;
  const std::string closer = fmt::format("){}\"", text.substr(end + 1, text.find('(', end) - end - 1));
  const std::size_t close = text.find(closer, end);
  return close == std::string_view::npos ? text.size() : close + closer.size();
}

class Splitter {
 public:
  Splitter(Strings& files, const std::function<void(const Declaration&)>& visit)
      : files_(&files), visit_(&visit) {}

  bool read(std::string_view text) {
    bool after_blank = true;
    while (!text.empty() && balanced_) {
      if (static_cast<unsigned char>(text[0]) <= ' ') {
        line_ += text[0] == '\n' ? 1 : 0;
        text.remove_prefix(1);
        after_blank = true;
        continue;
      }
      const std::string_view token = text.substr(0, token_length(text));
      text.remove_prefix(token.size());
      if (token[0] == '#' && read_marker(token)) continue;
      take(token);
      // `+ +` and `++` are the same tokens here, so an empty one stands for the gap.
      if (after_blank && token.size() == 1 && contains("+-&|", token) && current_.tokens.size() > 1 &&
          current_.tokens.end()[-2] == token)
        current_.tokens.insert(current_.tokens.end() - 1, " ");
      after_blank = false;
    }
    const bool whole = current_.tokens.empty() || after_body_;
    emit();
    return balanced_ && whole && depth_ == 0 && scope_sizes_.empty();
  }

 private:
  // `# 12 "file"` from GCC and Clang, `#line 12 "file"` from cl.
  bool read_marker(std::string_view line) {
    line = trim(line.substr(1));
    consume(line, "line ");
    if (line.empty() || !is_digit(line[0])) return false;
    // One less, because the marker's own line is still to end.
    line_ = parse_integer(line.substr(0, line.find(' '))).value_or(0) - 1;
    if (const std::size_t quote = line.find('"'); quote != std::string_view::npos) {
      const std::string_view name = line.substr(quote + 1, line.rfind('"') - quote - 1);
      const auto [known, is_new] = indexes_.try_emplace(name, files_->size());
      if (is_new) files_->push_back(replace_all(name, "\\\\", "\\"));
      file_ = known->second;
    }
    return true;
  }

  void emit() {
    if (!current_.tokens.empty()) (*visit_)(current_);
    current_.tokens.clear();
    current_.files.clear();
    current_.lines = 0;
    after_body_ = may_name_object_ = is_typedef_ = false;
  }

  bool opens_scope() const {
    const Tokens& tokens = current_.tokens;
    if (tokens.size() == 2 && tokens[0] == "extern" && tokens[1].starts_with('"')) return true;
    return !tokens.empty() && (tokens[0] == "namespace" || (tokens.size() > 1 && tokens[1] == "namespace"));
  }

  void open_scope() {
    scope_sizes_.push_back(current_.scope.size());
    for (const std::string_view token : current_.tokens)
      if (token != "namespace" && token != "extern" && token != "::") current_.scope.push_back(token);
    if (current_.scope.size() == scope_sizes_.back()) current_.scope.emplace_back("{");
    current_.tokens.clear();
    emit();
  }

  void close_scope() {
    balanced_ = !scope_sizes_.empty() && current_.tokens.empty();
    if (!balanced_) return;
    current_.scope.resize(scope_sizes_.back());
    scope_sizes_.pop_back();
  }

  void take(std::string_view token) {
    // A function ends at its brace. After that of a class, a name may follow.
    if (after_body_ && token != "catch" &&
        (is_identifier(token) || token[0] == '#' || is_one_of(token, {"[", "}", "::"})))
      emit();
    after_body_ = false;
    if (depth_ == 0 && token == "{" && opens_scope())
      open_scope();
    else if (depth_ == 0 && token == "}")
      close_scope();
    else
      append(token);
  }

  void append(std::string_view token) {
    if (depth_ == 0) note_kind(token);
    current_.tokens.push_back(token);
    current_.lines = (current_.lines * 1'000'003) + static_cast<std::uint64_t>(line_);
    if (std::ranges::find(current_.files, file_) == current_.files.end()) current_.files.push_back(file_);
    const char c = token[0];
    if (c == '{' || c == '(' || c == '[') ++depth_;
    if (c == '}' || c == ')' || c == ']') balanced_ = --depth_ >= 0;
    if (depth_ != 0) return;
    after_body_ = c == '}' && !may_name_object_ && !is_typedef_;
    const bool lone_pragma =
        (c == '#' && current_.tokens.size() == 1) || (c == ')' && current_.tokens[0] == "__pragma");
    if (c == ';' || lone_pragma) emit();
  }

  void note_kind(std::string_view token) {
    is_typedef_ = is_typedef_ || token == "typedef";
    if (is_class_key(token)) may_name_object_ = true;
    if (token == "(" && !current_.tokens.empty() && !takes_brackets(current_.tokens.back()))
      may_name_object_ = false;
  }

  Strings* files_;
  const std::function<void(const Declaration&)>* visit_;
  std::unordered_map<std::string_view, std::size_t> indexes_;
  std::size_t file_ = 0;
  std::int64_t line_ = 1;
  Declaration current_;
  std::vector<std::size_t> scope_sizes_;
  int depth_ = 0;
  bool balanced_ = true;
  bool after_body_ = false;
  bool may_name_object_ = false;
  bool is_typedef_ = false;
};

// The index after the group that opens at `at`. An angle bracket that never closes was a comparison.
std::size_t after_group(const Tokens& tokens, std::size_t at) {
  const bool angled = tokens[at] == "<";
  int depth = 0;
  int angles = 0;
  for (std::size_t i = at; i < tokens.size(); ++i) {
    const char c = tokens[i][0];
    depth += (c == '(' || c == '{' || c == '[' ? 1 : 0) - (c == ')' || c == '}' || c == ']' ? 1 : 0);
    if (angled && depth == 0) angles += (c == '<' ? 1 : 0) - (c == '>' ? 1 : 0);
    if (depth == 0 && angles == 0) return i + 1;
  }
  return at + 1;
}

// The names inside `(*name)` or `(name)`, and the enumerators inside braces.
void add_inner_names(const Tokens& tokens, std::size_t at, std::size_t end, bool is_enum,
                     std::vector<Declarator>& found) {
  const bool wraps_name = tokens[at] == "(" && end < tokens.size() && is_one_of(tokens[end], {"(", "["});
  for (std::size_t i = at + 1; i + 1 < end; ++i)
    if (is_identifier(tokens[i]) && ((wraps_name && is_one_of(tokens[i + 1], {")", "(", "["})) ||
                                     (is_enum && tokens[at] == "{" && is_one_of(tokens[i - 1], {"{", ","}))))
      found.push_back({tokens[i]});
}

bool is_type_word(std::string_view token) {
  return is_one_of(token, {"void",     "int",      "char", "long",   "short",  "unsigned", "signed",
                           "float",    "double",   "bool", "auto",   "const",  "volatile", "final",
                           "override", "template", "try",  "inline", "static", "extern",   "constexpr"}) ||
         is_class_key(token);
}

}  // namespace

bool is_identifier(std::string_view token) {
  return is_word_character(token[0]) && !is_digit(token[0]) && token.back() != '"';
}

bool read_declarations(std::string_view text, Strings& files,
                       const std::function<void(const Declaration&)>& visit) {
  files = {""};
  return Splitter(files, visit).read(text);
}

std::vector<Declarator> declarators_of(const Tokens& tokens) {
  std::vector<Declarator> found;
  const bool is_enum = std::ranges::find(tokens, "enum") != tokens.end() &&
                       std::ranges::find(tokens, "enum") < std::ranges::find(tokens, "{");
  const bool is_using = tokens[0] == "using";
  bool muted = false;  // in an initialiser, a list of bases or a trailing return type
  for (std::size_t at = 0; at < tokens.size();) {
    const std::string_view token = tokens[at];
    std::size_t next = at + 1;
    if (is_one_of(token, {"(", "{", "["})) {
      next = after_group(tokens, at);
      if ((!muted || token == "{") && (at == 0 || !takes_brackets(tokens[at - 1])))
        add_inner_names(tokens, at, next, is_enum, found);
      muted = muted && token != "{";
    } else if (is_one_of(token, {"=", ":", "->", ","})) {
      muted = token != ",";
    } else if (token == "operator") {
      found.push_back({token});
      muted = true;
    } else if (is_identifier(token)) {
      const bool has_arguments = next < tokens.size() && tokens[next] == "<";
      if (has_arguments) next = after_group(tokens, next);
      const std::string_view after = next < tokens.size() ? tokens[next] : ";";
      const bool is_type =
          after == "(" && next + 1 < tokens.size() && is_one_of(tokens[next + 1], {"*", "&"});
      const bool ends = is_one_of(after, {"(", ";", "=", ",", "[", "{", ":", "final"}) ||
                        (after == "__attribute__" &&
                         (at == 0 || !is_one_of(tokens[at - 1], {"extern", "inline", "static"})));
      if (ends && !muted && !is_type && !takes_brackets(token) && !is_type_word(token))
        found.push_back({token, !is_using && (has_arguments || (at > 0 && tokens[at - 1] == "::"))});
    }
    at = next;
  }
  return found;
}

}  // namespace gpuwheel::compile
