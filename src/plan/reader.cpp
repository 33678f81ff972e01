#include "plan/reader.h"

namespace gpuwheel::plan {
namespace {

bool is_scalar(const Value& value) {
  return value.is_string() || value.kind() == Value::Kind::integer || value.kind() == Value::Kind::real;
}

// In double quotes, TOML reads "D:\tools\new" as `D:`, a tab, `ools`, a line end and `ew`. Returns whether
// `text` looks like that. Text that may have several lines, such as a script, needs the drive letter too.
bool has_escaped_path(std::string_view text, bool may_have_lines) {
  if (text.find_first_of("\b\f") != std::string_view::npos) return true;
  const auto is_word = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (!contains("\t\n\r", text.substr(at, 1)) || trim(text.substr(at - 1, 1)).empty()) continue;
    const bool after_drive = at >= 2 && text[at - 1] == ':' && is_letter(text[at - 2]) &&
                             (at == 2 || contains("=;I", text.substr(at - 3, 1)));
    if (after_drive || (!may_have_lines && at + 1 < text.size() && is_word(text[at + 1]))) return true;
  }
  return false;
}

void refuse_escaped_path(const Reader& reader, const Value& value, std::string_view key,
                         bool may_have_lines) {
  if (has_escaped_path(value.text(), may_have_lines))
    reader.refuse(value, fmt::format("a backslash in `{}` became a tab or another control character", key),
                  R"(write a path in single quotes, like 'D:\tools', or with forward slashes)");
}

}  // namespace

std::string did_you_mean(std::string_view value) {
  return fmt::format("did you mean `{}`?", value);
}

std::string Reader::where(const Value& value) const {
  return fmt::format("{}:{}", file_, value.line());
}

void Reader::refuse(const Value& value, const std::string& what, const std::string& hint) const {
  throw Error::usage(fmt::format("{}: {}", where(value), what), "", hint);
}

void Reader::wrong_type(const Value& value, std::string_view key, std::string_view wanted,
                        const std::string& example) const {
  refuse(value, fmt::format("`{}` takes {}, not {}", key, wanted, value.kind_name()),
         fmt::format("write it like {}", example));
}

void Reader::expect_table(const Value& value, std::string_view key) const {
  if (!value.is_null() && !value.is_table())
    wrong_type(value, key, "a table", fmt::format(R"({} = {{ key = "value" }})", key));
}

std::vector<Value> Reader::tables(const Value& value, std::string_view key) const {
  if (value.is_null()) return {};
  std::vector<Value> items = value.is_array() ? value.items() : std::vector{value};
  for (const Value& item : items)
    if (!item.is_table())
      wrong_type(item, key, "a list of tables",
                 key == "override" || key == "project"
                     ? fmt::format("[[{}]], with the keys on the lines below", key)
                     : fmt::format(R"({} = [{{ os = "windows", backend = "cu118" }}])", key));
  return items;
}

std::vector<Value> Reader::scalars(const Value& value, std::string_view key) const {
  if (value.is_null()) return {};
  std::vector<Value> items = value.is_array() ? value.items() : std::vector{value};
  for (const Value& item : items)
    if (!is_scalar(item)) wrong_type(item, key, "strings", fmt::format(R"({} = ["one", "two"])", key));
  return items;
}

Strings Reader::texts(const Value& value, std::string_view key) const {
  Strings list;
  for (const Value& item : scalars(value, key)) list.push_back(text(item, key));
  return list;
}

std::string Reader::text(const Value& value, std::string_view key) const {
  if (!value.is_null() && !is_scalar(value))
    wrong_type(
        value, key, "a string",
        fmt::format("{} = {}", key, to_compact_json(value.strings().empty() ? "" : value.strings()[0])));
  if (value.text().find('\0') != std::string::npos)
    refuse(value, fmt::format("`{}` holds a null character", key), "remove it");
  refuse_escaped_path(*this, value, key, true);
  return value.text();
}

bool Reader::flag(const Value& value, std::string_view key) const {
  if (value.kind() != Value::Kind::boolean) {
    const bool off = includes({"false", "no", "off", "0"}, lower(value.text()));
    wrong_type(value, key, "true or false", fmt::format("{} = {}", key, !off));
  }
  return value.boolean();
}

int Reader::number(const Value& value, std::string_view key, int least, int most) const {
  const std::int64_t given = value.integer(least - 1);
  if (given < least || given > most)
    refuse(value, fmt::format("`{}` takes a whole number from {} to {}", key, least, most),
           fmt::format("write it like {} = {}", key, given > most ? most : least));
  return static_cast<int>(given);
}

std::string Reader::choice(const Value& value, std::string_view key, const Strings& choices) const {
  std::string word = lower(trim(text(value, key)));
  if (!includes(choices, word))
    refuse(value, fmt::format("`{}` is {}, not `{}`", key, join_words(choices, "or"), value.text()),
           did_you_mean(nearest(word, choices)));
  return word;
}

Strings Reader::command(const Value& value, std::string_view key) const {
  if (!value.is_null() && !value.is_array()) {
    const Strings words = split(value.text(), " ");
    refuse(value, fmt::format("a command in `{}` is a list of arguments, not {}", key, value.kind_name()),
           fmt::format("no shell reads it; write it like {}",
                       to_compact_json(words.empty() ? Strings{"python", "script.py"} : words)));
  }
  return texts(value, key);
}

void Reader::read_map(const Value& value, std::string_view key, std::map<std::string, std::string>& into,
                      const Strings& booleans) const {
  expect_table(value, key);
  for (const auto& [name, item] : value.members()) {
    if (name.empty() || contains(name, "=") || printable(name) != name)
      refuse(item, fmt::format("`{}` cannot be a name in `{}`", printable(name), key), "leave out the `=`");
    refuse_escaped_path(*this, item, name, false);
    const bool as_word = item.kind() == Value::Kind::boolean && !booleans.empty();
    into[name] = as_word ? booleans[item.boolean() ? 0 : 1] : text(item, name);
  }
}

Path Reader::path(const Value& value, std::string_view key) const {
  refuse_escaped_path(*this, value, key, false);
  // One file serves both systems, so a backslash separates on both.
  const Path given = replace_all(text(value, key), "\\", "/");
  return std::filesystem::absolute(file_.parent_path() / given).lexically_normal();
}

}  // namespace gpuwheel::plan
