#include "pick/wheel_list.h"

#include <algorithm>

#include "base/url.h"
#include "wheel/requirement.h"

namespace gpuwheel::pick {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

// Just past the first `.whl` that ends a file's name, and is not part of a folder's or of `.whl.metadata`.
std::size_t end_of_wheel_name(std::string_view text) {
  for (std::size_t at = 0; (at = text.find(".whl", at)) != nowhere;) {
    at += 4;
    if (at == text.size() || contains(" \t,;?#[\"'`|<>)]", text.substr(at, 1))) return at;
  }
  return nowhere;
}

// Where the URL or path begins that `head` ends with.
std::size_t start_of_location(std::string_view head) {
  // The last URL that stands by itself. One inside another, as in a mirror's address, does not.
  for (std::size_t at = head.size(); at-- > 0;) {
    const std::string scheme = lower(head.substr(at, 8));
    const bool is_url =
        scheme.starts_with("https://") || scheme.starts_with("http://") || scheme.starts_with("file:");
    if (is_url && (at == 0 || contains(" \t,;@\"'`|<(", head.substr(at - 1, 1)))) return at;
  }
  // `name[extra] @ path`, but not a path with an `@` in it.
  const std::size_t sign = head.find('@');
  if (sign != nowhere && wheel::Requirement::parse(head.substr(0, sign))) return sign + 1;
  // A quote or a column of a table. In a path, only the first two can hardly be part of a folder's name.
  const bool is_path = head.find_first_of("/\\") != nowhere;
  const std::size_t before = head.find_last_of(is_path ? "\"\t" : "\"\t,;|`'");
  return before == nowhere && head.starts_with('\'') ? 1 : before + 1;
}

// A query may hold commas and semicolons. A fragment holds none, so there they begin the next column.
std::size_t end_of_location(std::string_view line, std::size_t end) {
  const auto up_to = [&](std::string_view stops) {
    return std::min(line.find_first_of(stops, end), line.size());
  };
  if (line.substr(end).starts_with('?')) {
    end = up_to(" \t\"'`<>#");
    if (contains(",;", line.substr(end - 1, 1))) return end - 1;
  }
  return line.substr(end).starts_with('#') ? up_to(" \t\"'`<>),;|") : end;
}

// What follows a location: `[extra] ; marker --hash=sha256:...`.
void read_marker_and_hashes(std::string_view tail, IndexFile& file) {
  const std::size_t options = std::min({tail.find(" --"), tail.find("\t--"), tail.find(" -C"), tail.size()});
  for (const std::string& word : split(tail.substr(options), " \t=\"'"))
    if (std::string_view hash = word; consume(hash, "sha256:")) file.allowed_sha256.push_back(lower(hash));
  const std::size_t sign = tail.find(';');
  if (sign >= options) return;
  // Anything else after a semicolon is a column of a spreadsheet.
  if (const std::string_view marker = trim(tail.substr(sign + 1, options - sign - 1));
      wheel::is_marker(marker))
    file.marker = marker;
}

void read_requirement_line(std::string_view line, WheelList& list) {
  const std::size_t first = list.wheels.size();
  for (std::size_t name_end = 0; (name_end = end_of_wheel_name(line)) != nowhere;) {
    const std::size_t start = start_of_location(line.substr(0, name_end));
    const std::size_t end = end_of_location(line, name_end);
    IndexFile file = wheel_at(trim(line.substr(start, end - start)));
    line.remove_prefix(end);
    if (end_of_wheel_name(line) == nowhere) read_marker_and_hashes(line, file);
    // A table or a Markdown link gives one wheel's name and its URL.
    const bool repeats = list.wheels.size() > first && list.wheels.back().name == file.name;
    if (!repeats)
      list.wheels.push_back(std::move(file));
    else if (is_web_url(file.url))
      list.wheels.back() = std::move(file);
  }
}

// `-r a.txt`, `-ra.txt`, `--requirement a.txt` or `--requirement=a.txt`.
void read_option_line(std::string_view line, WheelList& list) {
  const std::string_view option = line.substr(0, line.starts_with("--") ? line.find_first_of(" \t=") : 2);
  std::string_view value = trim(line.substr(option.size()));
  consume(value, "=");
  if (consume(value, "\"") || consume(value, "'")) value = value.substr(0, value.find_first_of("\"'"));
  if (matches_any(option, "-r --requirement -c --constraint"))
    list.included.emplace_back(value);
  else if (end_of_wheel_name(value) != nowhere)
    read_requirement_line(value, list);
  else if (matches_any(option, "-i --index-url --extra-index-url -f --find-links"))
    list.indexes.emplace_back(value);
}

// `{ url = ..., marker = ... }` or `{ path = ... }`, as uv's sources, Poetry and lock files have them.
void read_source_table(const Value& table, const Variables& variables, WheelList& list) {
  const std::string location =
      with_variables(table[table["url"].is_string() ? "url" : "path"].text(), variables);
  IndexFile file = wheel_at(location);
  if (!file.name.ends_with(".whl")) return;
  file.marker = table[table["marker"].is_string() ? "marker" : "markers"].text();
  if (std::string_view hash = table["hash"].text(); consume(hash, "sha256:")) file.sha256 = hash;
  if (table["hashes"]["sha256"].is_string()) file.sha256 = table["hashes"]["sha256"].text();
  list.wheels.push_back(std::move(file));
}

// Requirements stand in lists under many keys, which differ from tool to tool, so every list is read.
void read_toml_value(const Value& value, const Variables& variables, WheelList& list) {
  read_source_table(value, variables, list);
  for (const Value::Member& member : value.members()) read_toml_value(member.value, variables, list);
  for (const Value& item : value.items()) {
    if (!item.is_string())
      read_toml_value(item, variables, list);
    else if (!contains(item.text(), "*.whl"))
      read_requirement_line(with_variables(item.text(), variables), list);
  }
}

}  // namespace

Strings logical_lines(std::string_view text) {
  Strings lines;
  std::size_t first = 0;
  for (const std::string& physical : split_lines(text)) {
    std::string_view line = trim(physical).starts_with('#') ? "" : std::string_view(physical);
    const bool goes_on = consume_suffix(line, "\\");
    lines.emplace_back();
    std::string& logical = lines[first] += line;
    if (goes_on) continue;
    logical.resize(std::min({logical.find(" #"), logical.find("\t#"), logical.size()}));
    first = lines.size();
  }
  return lines;
}

std::string with_variables(std::string_view line, const Variables& variables) {
  std::string filled;
  for (std::size_t start = 0; (start = line.find("${")) != nowhere;) {
    const std::size_t end = line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", start + 2);
    const bool closed = end != nowhere && line[end] == '}';
    const std::string value = closed ? variables.get(line.substr(start + 2, end - start - 2)) : "";
    filled +=
        value.empty() ? std::string(line.substr(0, start + 2)) : std::string(line.substr(0, start)) + value;
    line.remove_prefix(value.empty() ? start + 2 : end + 1);
  }
  return filled += line;
}

IndexFile wheel_at(std::string_view location) {
  if (!is_web_url(location) && !lower(location).starts_with("file:")) {
    const std::string_view path = location.substr(0, end_of_wheel_name(location));
    return {percent_decode(path.substr(path.find_last_of("/\\") + 1)), std::string(path), ""};
  }
  const Url url = Url::parse(location);
  IndexFile file{url.file_name(), replace_all(location.substr(0, location.find('#')), " ", "%20"), ""};
  for (const std::string& field : split(url.fragment, "&"))
    if (std::string_view hash = field; consume(hash, "sha256=")) file.sha256 = lower(hash);
  return file;
}

WheelList parse_wheel_list(std::string_view text, const Variables& variables) {
  WheelList list;
  for (const std::string& logical : logical_lines(text)) {
    const std::string line = with_variables(trim(logical), variables);
    (line.starts_with('-') ? read_option_line : read_requirement_line)(line, list);
  }
  return list;
}

WheelList wheels_in_toml(const Value& document, const Variables& variables) {
  WheelList list;
  read_toml_value(document, variables, list);
  const Value& dynamic = document["tool"]["setuptools"]["dynamic"];
  append(list.included, dynamic["dependencies"]["file"].strings());
  for (const Value::Member& extra : dynamic["optional-dependencies"].members())
    append(list.included, extra.value["file"].strings());
  return list;
}

}  // namespace gpuwheel::pick
