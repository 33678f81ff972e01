#include "compile/embedded_paths.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "compile/options.h"
#include "io/text_file.h"
#include "platform/files.h"

namespace gpuwheel::compile {
namespace {

// The characters at the end of `text` that may belong to a file's name, in lower case.
std::string last_word(std::string_view text) {
  constexpr std::size_t longest_word = 255;
  text.remove_prefix(text.size() - std::min(text.size(), longest_word));
  // A path that went through the # operator ends in an escaped quote.
  while (text.ends_with('\\')) text.remove_suffix(1);
  return lower(text.substr(text.find_last_of("/\\\" \n") + 1));
}

// The last words of the string literals in preprocessed `text`. Compilers respell a path in many ways, but
// __FILE__ always ends in the file's name.
void add_literal_endings(std::string_view text, std::set<std::string>& words) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (trim(line).starts_with('#')) continue;
    for (std::size_t at = 0; (at = line.find('"', at)) != std::string_view::npos; ++at)
      words.insert(last_word(line.substr(0, at)));
  }
}

// Nothing when any file's path may be in the object.
std::optional<std::set<std::string>> names_in_literals(const Invocation& invocation,
                                                       Preprocessed& preprocessed) {
  // Where the map covers the source, all folders keep their spelling, and preprocessing would gain nothing.
  if (invocation.embeds_paths || invocation.path_map.covers_source || invocation.family == Family::hip)
    return std::nullopt;
  std::set<std::string> words;
  for (const auto& [name, text] : preprocessed.passes()) {
    if (contains(text, "__builtin_FILE") || contains(text, "__builtin_source_location")) return std::nullopt;
    add_literal_endings(text, words);
  }
  return preprocessed.passes().empty() ? std::nullopt : std::optional(std::move(words));
}

// The map does not reach __builtin_FILE() in device code, for one. An object's device code may be compressed,
// so this reads the PTX that nvcc has kept, where a string is a list of numbers.
bool holds_mapped_folder(const PathMap& map, std::string_view object, const Path& scratch) {
  if (map.rules.empty()) return false;
  std::string ptx;
  for (const Path& file : list_folder(scratch))
    if (file.extension() == ".ptx") ptx += read_file(file, gib);
  return std::ranges::any_of(map.rules, [&](const PathMap::Rule& rule) {
    const std::vector<unsigned char> bytes(rule.from.begin(), rule.from.end());
    return contains(object, rule.from) || contains(ptx, fmt::format("{}", fmt::join(bytes, ", ")));
  });
}

std::string comparable_path(const std::string& path) {
  return lower(replace_all(path, "\\", "/"));
}

}  // namespace

PathsInText find_paths_in_text(const Invocation& invocation, std::string_view object,
                               Preprocessed& preprocessed, const Path& scratch) {
  if (invocation.keeps_real_paths() || holds_mapped_folder(invocation.path_map, object, scratch))
    return {true, std::nullopt};
  return {false, names_in_literals(invocation, preprocessed)};
}

EmbeddedPaths embedded_paths_of(const PathsInText& paths, const Inputs& inputs, const Key& key) {
  EmbeddedPaths embedded{Strings(key.folders.size()), paths.has_real_paths};
  const auto& names = paths.file_names;
  for (const Input& input : inputs)
    if (input.kind == Input::Kind::header && input.folder >= 0 &&
        (!names || names->contains(last_word(input.name))))
      embedded.spellings[input.folder] = key.spellings[input.folder];
  return embedded;
}

std::string find_moved_folder(const EmbeddedPaths& embedded, const Strings& folders, const Inputs& inputs,
                              const Key& key) {
  const std::size_t count = std::min({embedded.spellings.size(), folders.size(), key.folders.size()});
  for (const Input& input : inputs) {
    const auto i = static_cast<std::size_t>(input.folder);
    if (input.kind != Input::Kind::header || i >= count || embedded.spellings[i].empty()) continue;
    if (embedded.spellings[i] != key.spellings[i] ||
        (embedded.has_real_paths && folders[i] != key.folders[i]))
      return folders[i];
  }
  return {};
}

bool is_bound_to_work_folder(const EmbeddedPaths& embedded, const Invocation& invocation) {
  if (embedded.has_real_paths) return true;
  const std::string written = comparable_path(join(embedded.spellings, "\n") + join(invocation.flags, "\n"));
  return std::ranges::any_of(
      Strings{invocation.variables.get(variable_names::source_root),
              invocation.variables.get(variable_names::headers_alias), working_folder_of(invocation)},
      [&](const std::string& folder) {
        return !folder.empty() && contains(written, comparable_path(folder));
      });
}

}  // namespace gpuwheel::compile
