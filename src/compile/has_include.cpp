#include "compile/has_include.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "compile/invocation.h"

namespace gpuwheel::compile {
namespace {

bool is_name_character(char c) {
  return is_letter(c) || is_digit(c) || c == '_';
}

std::string_view leading_name(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_name_character) - text.begin());
}

// A `"name"` or `<name>` at the start of `text`, with its delimiters; else empty.
std::string_view leading_header_name(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('<')) return {};
  return text.substr(0, text.find(text[0] == '<' ? '>' : '"', 1) + 1);
}

// A macro, or with no name the condition of an #if.
struct Expansion {
  std::string_view name;
  std::optional<Strings> parameters;
  std::string_view body;

  bool has_parameter(std::string_view word) const { return parameters && includes(*parameters, word); }
};

Expansion parse_definition(std::string_view text) {
  text = trim(text);
  Expansion macro{leading_name(text), {}, {}};
  text.remove_prefix(macro.name.size());
  if (consume(text, "(")) {
    const std::size_t end = std::min(text.find(')'), text.size());
    macro.parameters = split(replace_all(text.substr(0, end), "...", "__VA_ARGS__"), ", \t");
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  macro.body = trim(text);
  return macro;
}

// Whether what follows `before` is only asked for, as in `defined(`, or stands in a string.
bool is_no_use(std::string_view before) {
  if (std::ranges::count(before, '"') % 2 != 0) return true;
  before = trim(before);
  consume_suffix(before, "(");
  return trim(before).ends_with("defined");
}

// A tester is __has_include, or a macro that hands its one argument to a tester.
class TesterSearch {
 public:
  explicit TesterSearch(const Directives& directives) {
    for (const std::string& text : directives.definitions) expansions_.push_back(parse_definition(text));
    for (const Expansion& macro : expansions_) macros_.emplace(macro.name, macro);
    for (const std::string& text : directives.conditions) expansions_.push_back({{}, {}, text});
  }

  TestedHeaders find() {
    for (std::size_t i = 0; i < testers_.size(); ++i) {
      const std::string_view tester = testers_[i];
      for (const Expansion& place : expansions_)
        for (std::size_t at = 0; (at = place.body.find(tester, at)) != std::string_view::npos; ++at)
          if ((at == 0 || !is_name_character(place.body[at - 1])) &&
              leading_name(place.body.substr(at)) == tester && !is_no_use(place.body.substr(0, at)))
            read_use(place, trim(place.body.substr(at + tester.size())), i < built_in_testers);
    }
    return std::move(found_);
  }

 private:
  static constexpr std::size_t built_in_testers = 4;

  [[noreturn]] static void give_up(const Expansion& place) {
    throw Uncacheable(
        fmt::format("a macro computes the name for __has_include in `{:.80}`", trim(place.body)));
  }

  void add_tester(std::string_view name) {
    if (std::ranges::count(testers_, name) == 0) testers_.push_back(name);
  }

  // `rest` follows the tester's name.
  void read_use(const Expansion& place, std::string_view rest, bool is_built_in) {
    if (rest.empty() && !place.name.empty() && !place.parameters && leading_name(place.body) == place.body) {
      add_tester(place.name);
      return;
    }
    if (!consume(rest, "(")) give_up(place);
    rest = trim(rest);
    const std::string_view header = leading_header_name(rest);
    const std::string_view operand = header.empty() ? leading_name(rest) : header;
    if (operand.empty() || !trim(rest.substr(operand.size())).starts_with(')')) give_up(place);
    if (!header.empty()) {
      if (!is_built_in || !place.name.empty()) add_header(place, header);
    } else if (!place.has_parameter(operand)) {
      add_values_of(operand, place);
    } else if (place.parameters->size() == 1) {
      add_tester(place.name);
    } else {
      give_up(place);
    }
  }

  void add_values_of(std::string_view name, const Expansion& place) {
    if (!followed_.insert(name).second) return;
    for (auto [each, end] = macros_.equal_range(name); each != end; ++each) {
      const Expansion& macro = each->second;
      if (macro.parameters) give_up(place);
      if (leading_name(macro.body) == macro.body)
        add_values_of(macro.body, place);
      else if (leading_header_name(macro.body) == macro.body)
        add_header(macro, macro.body);
      else
        give_up(place);
    }
  }

  // Once `<a/b.h>` has passed through a macro it is a row of tokens, and each of them may be a macro too.
  void add_header(const Expansion& place, std::string_view header) {
    const std::string name(header.substr(1, header.size() - 2));
    (header[0] == '"' ? found_.quoted : found_.angled).push_back(name);
    if (header[0] == '"') return;
    if (name.find_first_of("#( ") != std::string::npos) give_up(place);
    for (const std::string& word : split(name, "/.-+")) {
      const auto [first, end] = macros_.equal_range(word);
      const auto changes_word = [&](const auto& each) {
        return !each.second.parameters && each.second.body != word;
      };
      if (place.has_parameter(word) || std::any_of(first, end, changes_word)) give_up(place);
    }
  }

  std::vector<Expansion> expansions_;
  std::unordered_multimap<std::string_view, Expansion> macros_;
  std::vector<std::string_view> testers_{"__has_include", "__has_include_next", "__has_include__",
                                         "__has_include_next__"};
  std::set<std::string_view> followed_;
  TestedHeaders found_;
};

}  // namespace

TestedHeaders find_headers_tested_by_macros(const Directives& directives) {
  return TesterSearch(directives).find();
}

}  // namespace gpuwheel::compile
