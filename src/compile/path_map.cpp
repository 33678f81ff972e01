#include "compile/path_map.h"

#include <algorithm>
#include <ranges>

#include "compile/key.h"
#include "compile/options.h"
#include "platform/process.h"

namespace gpuwheel::compile {
namespace {

// Under these the compiler writes real paths whatever it is told.
constexpr std::string_view options_that_keep_paths = "-flto* -fgpu-rdc -fcuda-rdc -fsanitize*";

bool has_option(const Invocation& invocation, std::string_view patterns) {
  return std::ranges::any_of(invocation.flags,
                             [&](const std::string& flag) { return matches_any(flag, patterns); });
}

// An `=` ends the path, and nvcc hands its host compiler's options to a shell.
bool can_be_mapped(const std::string& folder, Family family) {
  return folder.size() > 1 && folder.starts_with('/') &&
         folder.find_first_of(family == Family::nvcc ? "=, \t'\"\\$`*?&;|<>()[]{}#!~" : "=") ==
             std::string::npos;
}

}  // namespace

std::string PathMap::apply(const std::string& path) const {
  for (const Rule& rule : std::views::reverse(rules))
    if (path.starts_with(rule.from)) return rule.to + path.substr(rule.from.size());
  return path;
}

std::string working_folder_of(const Invocation& invocation) {
  std::error_code other;
  const std::string named = invocation.variables.get("PWD");
  return Path(named).is_absolute() && std::filesystem::equivalent(named, ".", other)
             ? named
             : std::filesystem::current_path().string();
}

PathMap path_map_for(const Invocation& invocation) {
  const Family family = invocation.family;
  // A project that maps its paths itself has the last word.
  if (!invocation.why_uncacheable.empty() || invocation.is_for_windows() || family == Family::msvc ||
      has_option(invocation, "-f*-prefix-map=*"))
    return {};

  PathMap map;
  const auto add = [&](const std::string& from, const std::string& to) {
    if (!can_be_mapped(from, family)) return false;
    if (std::ranges::count(map.rules, from, &PathMap::Rule::from) == 0) map.rules.push_back({from, to});
    return true;
  };
  constexpr std::string_view packages = "/site-packages/";
  for (std::size_t i = 1; i < invocation.folders.size(); ++i)
    if (const std::size_t at = invocation.folders[i].rfind(packages); at != std::string::npos)
      add(invocation.folders[i].substr(0, at + packages.size()), "");
  add(python_folder(invocation.folders), "python");
  if (is_switched_on(invocation.variables, variable_names::source_is_copy)) {
    map.covers_source = add(invocation.variables.get(variable_names::source_root), ".");
    add(working_folder_of(invocation), "build");
    add(install_folder_of(resolve_program({invocation.argv, {}, invocation.variables})), "compiler");
  }
  map.covers_debug_information =
      map.covers_source && family != Family::nvcc && !has_option(invocation, options_that_keep_paths);

  std::ranges::stable_sort(map.rules, {}, [](const PathMap::Rule& rule) { return rule.from.size(); });
  for (const PathMap::Rule& rule : map.rules) {
    if (family == Family::nvcc) map.options.emplace_back("-Xcompiler");
    map.options.push_back(fmt::format("-f{}-prefix-map={}={}",
                                      map.covers_debug_information ? "file" : "macro", rule.from, rule.to));
  }
  return map;
}

}  // namespace gpuwheel::compile
