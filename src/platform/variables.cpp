#include "platform/variables.h"

#include <algorithm>

#include "platform/files.h"

namespace gpuwheel {

Variables Variables::inherited() {
  Variables variables;
  for (const std::string_view entry : environment_block()) {
    // cmd.exe keeps hidden variables whose names begin with `=`.
    const std::size_t equals = entry.find('=', 1);
    if (equals != std::string_view::npos) variables.set(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return variables;
}

std::string Variables::key(std::string_view name) const {
  return os_ == Os::windows ? upper(name) : std::string(name);
}

std::optional<std::string> Variables::find(std::string_view name) const {
  const auto entry = entries_.find(key(name));
  if (entry == entries_.end()) return std::nullopt;
  return entry->second.second;
}

void Variables::set(std::string_view name, std::string_view value) {
  entries_[key(name)] = {std::string(name), std::string(value)};
}

void Variables::unset(std::string_view name) {
  entries_.erase(key(name));
}

std::vector<Path> Variables::folders(std::string_view name) const {
  std::vector<Path> paths;
  for (const std::string& piece : split(get(name), separator()))
    paths.emplace_back(os_ == Os::windows ? replace_all(piece, "\"", "") : piece);
  return paths;
}

void Variables::prepend_folder(std::string_view name, const Path& folder) {
  Strings pieces = split(get(name), separator());
  std::erase(pieces, folder.string());
  pieces.insert(pieces.begin(), folder.string());
  set(name, join(pieces, separator()));
}

void Variables::append_word(std::string_view name, std::string_view word) {
  set(name, trim(fmt::format("{} {}", get(name), word)));
}

std::vector<std::pair<std::string, std::string>> Variables::entries() const {
  std::vector<std::pair<std::string, std::string>> list;
  list.reserve(entries_.size());
  for (const auto& entry : entries_) list.push_back(entry.second);
  return list;
}

std::string variable(std::string_view name) {
  static const Variables inherited = Variables::inherited();
  return inherited.get(name);
}

bool mentions_variable(std::string_view script, const std::string& name) {
  // As in `name.startswith("MYLIB_")`.
  for (std::size_t end = name.find('_', 2); end != std::string::npos; end = name.find('_', end + 1))
    for (const char quote : {'"', '\''})
      if (contains(script, fmt::format("startswith({0}{1}{0})", quote, name.substr(0, end + 1)))) return true;
  return std::ranges::any_of(Strings{"$" + name, "${" + name, "{" + name + "}", "%" + name + "%",
                                     "'" + name + "'", '"' + name + '"'},
                             [&](const std::string& form) { return contains(script, form); });
}

std::optional<Path> find_program(std::string_view name, const Variables& variables) {
  const Strings suffixes = host_os() == Os::windows ? Strings{".exe", ".bat", ".cmd", ""} : Strings{""};
  const std::vector<Path> folders =
      Path(name).has_parent_path() ? std::vector<Path>{""} : variables.folders("PATH");
  for (const Path& folder : folders)
    for (const std::string& suffix : suffixes)
      if (Path candidate = folder / (std::string(name) + suffix); is_executable(candidate)) return candidate;
  return std::nullopt;
}

}  // namespace gpuwheel
