#define TOML_HEADER_ONLY 1
#define TOML_ENABLE_FORMATTERS 0
#define TOML_ENABLE_WINDOWS_COMPAT 0
#include <toml++/toml.h>

#include <algorithm>

#include "base/error.h"
#include "base/unicode.h"
#include "base/value.h"

namespace gpuwheel {
namespace {

// The text of a one-line value. Columns count code points, from 1.
std::string spelling(const Strings& lines, const toml::source_region& region) {
  if (region.begin.line == 0 || region.begin.line > lines.size()) return {};
  std::string_view rest = lines[region.begin.line - 1];
  for (std::size_t column = 1; column < region.begin.column && !rest.empty(); ++column) take_utf8(rest);
  return std::string(rest.substr(0, rest.find_first_of(" \t,]}#")));
}

Value from_node(const toml::node& node, const Strings& lines);

Value from_table(const toml::table& table, const Strings& lines) {
  // toml++ sorts keys by name; the file's own order matters for overrides and messages.
  std::vector<std::pair<const toml::key*, const toml::node*>> members;
  for (const auto& [key, node] : table) members.emplace_back(&key, &node);
  std::ranges::sort(members, [](const auto& a, const auto& b) {
    return a.first->source().begin < b.first->source().begin;
  });
  Value value = Value::table();
  for (const auto& [key, node] : members) value.set(key->str(), from_node(*node, lines));
  return value;
}

Value from_node(const toml::node& node, const Strings& lines) {
  Value value;
  if (const auto* table = node.as_table()) {
    value = from_table(*table, lines);
  } else if (const auto* array = node.as_array()) {
    value = Value::array();
    for (const toml::node& item : *array) value.push(from_node(item, lines));
  } else if (const auto* text = node.as_string()) {
    value = text->get();
  } else if (const auto* flag = node.as_boolean()) {
    value = flag->get();
  } else if (const auto* integer = node.as_integer()) {
    value = integer->get();
  } else {
    value = {node.is_floating_point() ? Value::Kind::real : Value::Kind::string,
             spelling(lines, node.source())};
  }
  value.set_line(static_cast<int>(node.source().begin.line));
  return value;
}

std::string syntax_hint(std::string_view line, std::string_view description) {
  if (line.starts_with("```"))
    return "remove the lines of backticks, which belong to the page it was copied from";
  for (const std::string_view quote : {"“", "”", "‘", "’"})
    if (contains(line, quote)) return "use straight quotes (\") in place of typographic ones";
  if (contains(line, "\u00a0")) return "replace the no-break space with an ordinary one";
  if (contains(line, "\\") && (contains(description, "escape") || contains(description, "unicode")))
    return R"(write a Windows path in single quotes, such as 'C:\work', or with forward slashes)";
  if (contains(line, "=") && line.find_first_of("\"'") == std::string_view::npos)
    return R"(put text and versions in quotes, such as "2.7.1")";
  return {};
}

}  // namespace

Value parse_toml(std::string_view text, std::string_view origin) {
  const Strings lines = split_lines(text);
  try {
    return from_node(toml::parse(text), lines);
  } catch (const toml::parse_error& error) {
    const std::size_t number = error.source().begin.line;
    const std::string_view line = number >= 1 && number <= lines.size() ? trim(lines[number - 1]) : "";
    throw Error::usage(
        fmt::format("{}:{}: not valid TOML: {}", origin, number, printable(line.substr(0, 120))),
        printable(error.description()), syntax_hint(line, error.description()));
  }
}

}  // namespace gpuwheel
