#include "wheel/requirement.h"

#include <algorithm>

#include "io/simple_index.h"
#include "wheel/package_version.h"

namespace gpuwheel::wheel {
namespace {

constexpr int deepest_marker = 200;

void skip_blanks(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
}

// Takes `token` off the front, with the blanks around it.
bool take_token(std::string_view& text, std::string_view token) {
  skip_blanks(text);
  if (!consume(text, token)) return false;
  skip_blanks(text);
  return true;
}

std::string_view take_before(std::string_view& text, std::string_view stops) {
  const std::string_view head = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(head.size());
  return head;
}

// Letters, digits and `more`.
std::string_view take_word(std::string_view& text, std::string_view more) {
  std::size_t length = 0;
  while (length < text.size() &&
         (is_letter(text[length]) || is_digit(text[length]) || contains(more, text.substr(length, 1))))
    ++length;
  const std::string_view word = text.substr(0, length);
  text.remove_prefix(length);
  return word;
}

// The name of a project or an extra. Empty when there is no valid one.
std::string take_identifier(std::string_view& text) {
  const std::string_view word = take_word(text, "._-");
  const bool valid =
      !word.empty() && !contains("._-", word.substr(0, 1)) && !word.ends_with('.') && !word.ends_with('-');
  return std::string(valid ? word : "");
}

// Reads a marker and evaluates it in one pass.
class MarkerReader {
 public:
  MarkerReader(std::string_view text, const MarkerVariables& variables) : rest_(text), variables_(variables) {
    holds_ = read_alternatives(0);
    valid_ = valid_ && rest_.empty();
  }

  bool is_valid() const { return valid_; }
  std::optional<bool> result() const { return valid_ && decided_ ? std::optional(holds_) : std::nullopt; }

 private:
  struct Operand {
    std::string variable;  // empty for a quoted string
    std::string value;
  };

  bool take_keyword(std::string_view keyword) {
    skip_blanks(rest_);
    std::string_view after = rest_;
    if (take_word(after, "_") != keyword) return false;
    rest_ = after;
    return true;
  }

  // `and` binds more tightly than `or`.
  bool read_alternatives(int depth) {
    bool any = false;
    do {
      bool all = true;
      do all = read_condition(depth) && all;
      while (valid_ && take_keyword("and"));
      any = any || all;
    } while (valid_ && take_keyword("or"));
    return any;
  }

  bool read_condition(int depth) {
    if (depth < deepest_marker && take_token(rest_, "(")) {
      const bool holds = read_alternatives(depth + 1);
      valid_ = valid_ && take_token(rest_, ")");
      return holds;
    }
    const Operand left = read_operand();
    const std::string_view sign = read_sign();
    const Operand right = read_operand();
    return valid_ && compare(left, sign, right);
  }

  Operand read_operand() {
    skip_blanks(rest_);
    for (const std::string_view quote : {"\"", "'"}) {
      if (!consume(rest_, quote)) continue;
      const std::string_view value = take_before(rest_, quote);
      valid_ = valid_ && consume(rest_, quote);
      return {"", std::string(value)};
    }
    const std::string_view word = take_word(rest_, "._");
    // The dotted names are older spellings.
    valid_ = valid_ &&
             matches_any(
                 word,
                 "python_version python_full_version os_name sys_platform platform_release platform_system "
                 "platform_version platform_machine platform_python_implementation python_implementation "
                 "implementation_name implementation_version extra extras dependency_groups os.name "
                 "sys.platform platform.version platform.cpu platform.python_implementation");
    const std::string name =
        word == "python_implementation" ? "platform_python_implementation" : replace_all(word, ".", "_");
    const auto known = variables_.find(name);
    decided_ = decided_ && known != variables_.end();
    return {name, known == variables_.end() ? "" : known->second};
  }

  std::string_view read_sign() {
    if (take_keyword("in")) return "in";
    if (take_keyword("not")) {
      valid_ = valid_ && take_keyword("in");
      return "not in";
    }
    for (const std::string_view sign : {"===", "==", "~=", "!=", "<=", ">=", "<", ">"})
      if (consume(rest_, sign)) return sign;
    valid_ = false;
    return "";
  }

  bool compare(const Operand& left, std::string_view sign, const Operand& right) {
    if (sign.ends_with("in")) return contains(right.value, left.value) == (sign == "in");
    const std::string& variable = left.variable.empty() ? right.variable : left.variable;
    decided_ = decided_ && left.variable.empty() != right.variable.empty();
    if (matches_any(variable, "python*_version implementation_version platform_release")) {
      const auto version = PackageVersion::parse(left.value);
      const auto met = satisfies(version.value_or(PackageVersion{}), fmt::format("{}{}", sign, right.value));
      if (met && !contains(right.value, ",")) return version && *met;
    }
    // Text has no order, so `<=` and `>=` only test for equality.
    if (sign == "==" || sign == "<=" || sign == ">=") return left.value == right.value;
    if (sign == "!=") return left.value != right.value;
    decided_ = decided_ && (sign == "<" || sign == ">");
    return false;
  }

  std::string_view rest_;
  const MarkerVariables& variables_;
  bool valid_ = true;
  bool decided_ = true;
  bool holds_ = false;
};

bool take_extras(std::string_view& text, Strings& extras) {
  if (!take_token(text, "[") || take_token(text, "]")) return true;
  do {
    extras.push_back(take_identifier(text));
    if (extras.back().empty()) return false;
  } while (take_token(text, ","));
  return take_token(text, "]");
}

// One comma may follow the last specifier, and no other may stand alone.
std::optional<std::string> take_specifiers(std::string_view& text) {
  const bool bracketed = take_token(text, "(");
  std::string_view list = take_before(text, ";)");
  if (bracketed && !take_token(text, ")")) return std::nullopt;
  Strings specifiers;
  while (!trim(list).empty()) {
    const std::string_view specifier = trim(take_before(list, ","));
    if (specifier.empty() || !satisfies({}, specifier).has_value()) return std::nullopt;
    specifiers.push_back(join(split(specifier, " \t"), ""));
    consume(list, ",");
  }
  return join(specifiers, ",");
}

}  // namespace

std::optional<Requirement> Requirement::parse(std::string_view text) {
  if (text.find_first_of("\r\n") != std::string_view::npos) return std::nullopt;
  skip_blanks(text);
  Requirement requirement{.project = normal_project_name(take_identifier(text))};
  if (requirement.project.empty() || !take_extras(text, requirement.extras)) return std::nullopt;
  if (take_token(text, "@")) {
    requirement.url = take_before(text, " \t");
    if (requirement.url.empty()) return std::nullopt;
  } else if (auto specifiers = take_specifiers(text)) {
    requirement.specifiers = std::move(*specifiers);
  } else {
    return std::nullopt;
  }
  if (trim(text).empty()) return requirement;
  if (!take_token(text, ";") || !is_marker(text)) return std::nullopt;
  requirement.marker = trim(text);
  return requirement;
}

bool is_marker(std::string_view text) {
  const MarkerVariables none;
  return MarkerReader(text, none).is_valid();
}

std::optional<bool> evaluate_marker(std::string_view marker, const MarkerVariables& variables) {
  return MarkerReader(marker, variables).result();
}

MarkerVariables marker_variables(const PythonVersion& python, int patch, const Platform& platform) {
  const bool windows = platform.os == Os::windows;
  const std::string full_version = fmt::format("{}.{}", python.series.to_string(), patch);
  const MarkerVariables windows_machines{{"x86_64", "AMD64"}, {"aarch64", "ARM64"}, {"i686", "x86"}};
  const auto renamed = windows ? windows_machines.find(platform.cpu) : windows_machines.end();
  return {{"python_version", python.series.to_string()},
          {"python_full_version", full_version},
          {"implementation_version", full_version},
          {"implementation_name", "cpython"},
          {"platform_python_implementation", "CPython"},
          {"os_name", windows ? "nt" : "posix"},
          {"sys_platform", windows ? "win32" : "linux"},
          {"platform_system", windows ? "Windows" : "Linux"},
          {"platform_machine", renamed == windows_machines.end() ? platform.cpu : renamed->second}};
}

bool marker_excludes(std::string_view marker, const PythonVersion& python, const Platform& platform) {
  // The patch release is not known, so the first and a late one must agree.
  return !marker.empty() && evaluate_marker(marker, marker_variables(python, 0, platform)) == false &&
         evaluate_marker(marker, marker_variables(python, 99, platform)) == false;
}

}  // namespace gpuwheel::wheel
