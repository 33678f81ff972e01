#include <algorithm>

#include "base/error.h"
#include "platform/files.h"
#include "platform/process.h"
#include "toolchain/manylinux.h"
#include "toolchain/search.h"

namespace gpuwheel::toolchain {

Machine survey(const Request& request, Scope scope) {
  Machine machine;
  if (machine.os == Os::windows)
    find_msvc(request.variables, machine);
  else if (!request.glibc.empty())
    list_manylinux_compilers(request, machine);
  else
    find_unix_compilers(request, machine);
  if (scope == Scope::everything || request.backend.is_rocm()) find_rocm(request, machine);
  if (scope == Scope::everything || request.backend.is_cuda()) find_cuda(request, machine);
  return machine;
}

std::optional<Candidates> listed_roots(const Variables& variables, const std::string& name) {
  if (!variables.find(name)) return std::nullopt;
  Candidates candidates;
  for (const Path& root : variables.folders(name))
    candidates.push_back({.root = std::filesystem::absolute(root), .origin = name, .named = true});
  return candidates;
}

void add_named_root(const Variables& variables, const std::string& name, Candidates& candidates) {
  if (const Path root = folder_variable(variables, name); !root.empty())
    candidates.push_back({.root = root, .origin = name, .named = true});
}

void add_installers_roots(const Variables& variables, std::string_view prefix, Candidates& candidates) {
  for (const auto& [name, value] : variables.entries())
    if (upper(name).starts_with(prefix) && !trim(value).empty())
      candidates.push_back({folder_variable(variables, name), "system"});
}

void add_system_roots(const Path& folder, std::string_view prefix, Candidates& candidates) {
  for (const Path& root : versioned_entries(folder, prefix)) candidates.push_back({root, "system"});
}

Path folder_variable(const Variables& variables, std::string_view name) {
  const std::string value = replace_all(trim(variables.get(name)), "\"", "");
  if (value.empty()) return {};
  const Path folder = std::filesystem::absolute(value);
  return folder.has_filename() ? folder : folder.parent_path();
}

std::vector<Path> versioned_entries(const Path& folder, std::string_view prefix) {
  std::vector<Path> entries = list_folder(folder);
  std::erase_if(entries, [&](const Path& entry) { return !entry.filename().string().starts_with(prefix); });
  std::ranges::stable_sort(entries, std::greater{}, [&](const Path& entry) {
    return Version::leading(entry.filename().string().substr(prefix.size()));
  });
  return entries;
}

Path real_path(const Path& path) {
  std::error_code failed;
  const Path real = std::filesystem::canonical(path, failed);
  return failed ? path : real;
}

Path first_existing(const std::vector<Path>& paths) {
  for (const Path& path : paths)
    if (status_of(path).kind != FileStatus::Kind::missing) return path;
  return {};
}

Strings files_missing_in(const Path& folder, const Strings& names) {
  Strings missing = names;
  std::erase_if(missing, [&](const std::string& name) { return is_file(folder / name); });
  return missing;
}

std::string ask_tool(const Strings& argv, const Variables& variables, std::chrono::seconds limit) {
  try {
    const Captured answer = capture({.argv = argv, .variables = variables}, limit);
    return answer.status == 0 ? answer.out : "";
  } catch (const Error&) {
    return {};
  }
}

}  // namespace gpuwheel::toolchain
