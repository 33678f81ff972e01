#include "fixes/project_text.h"

#include <algorithm>
#include <deque>
#include <set>

#include "fixes/rewrite.h"
#include "io/text_file.h"

namespace gpuwheel::fixes {
namespace {

constexpr std::uint64_t most_text_of_a_source = 512 * kib;
constexpr std::uint64_t largest_project_file = 4 * mib;

bool is_bundled_or_generated(const Path& folder) {
  return matches_any(lower(folder.filename().string()),
                     ".* third*party 3rd*party extern external vendor vendored submodules node_modules "
                     "site-packages cutlass composable_kernel eigen eigen3 glm pybind11") ||
         is_file(folder / "pyvenv.cfg") || is_file(folder / "CMakeCache.txt");
}

// Python files further down are the package, which the build does not run.
bool is_script(const std::string& name) {
  const std::size_t slash = name.rfind('/');
  const std::string folder = slash == std::string::npos ? "" : name.substr(0, slash);
  const std::string file = name.substr(slash + 1);
  if (matches_any(file, "CMakeLists.txt *.cmake Makefile makefile GNUmakefile *.mk")) return true;
  const bool is_near_top = folder.empty() || matches_any(folder, "*build* *setup*");
  return is_near_top && matches_any(file, "*.py *.sh *.bat pyproject.toml setup.cfg");
}

}  // namespace

std::string text_of_source(const Path& source, const Strings& include_folders, const Path& project) {
  static const Regex directive(R"(^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+))");
  std::vector<Path> folders;
  for (const std::string& folder : include_folders)
    if (!project.empty() && name_inside(Path(folder) / "x", project)) folders.emplace_back(folder);
  std::string text;
  std::set<Path> seen;
  for (std::deque<Path> waiting{source}; !waiting.empty(); waiting.pop_front()) {
    const Path file = waiting.front().lexically_normal();
    const FileStatus status = status_of(file);
    if (status.kind != FileStatus::Kind::file || text.size() + status.size > most_text_of_a_source ||
        !seen.insert(file).second)
      continue;
    const std::string code = without_comments(read_file(file));
    for (const Groups& groups : directive.find_all(code)) {
      waiting.push_back(file.parent_path() / groups[1]);
      for (const Path& folder : folders) waiting.push_back(folder / groups[1]);
    }
    text += code + "\n";
  }
  return text;
}

ProjectText::ProjectText(const Path& folder) {
  add_folder(folder, "");
}

void ProjectText::add_folder(const Path& folder, const std::string& prefix) {
  for (const Path& path : list_folder(folder)) {
    const std::string name = prefix + path.filename().string();
    // A link may lead out of the copy, into files that no fix may touch.
    const FileStatus status = status_of(path, false);
    if (status.kind == FileStatus::Kind::folder && !is_bundled_or_generated(path))
      add_folder(path, name + "/");
    if (status.kind != FileStatus::Kind::file || status.size > largest_project_file ||
        (!is_code_file(name) && !is_script(name)))
      continue;
    const std::string& bytes = files_[name] = read_file(path);
    searched_[name] = is_code_file(name) ? without_comments(bytes) : without_comment_lines(bytes);
  }
}

Strings ProjectText::apply(const Rewrite& rewrite) {
  Strings changed;
  for (auto& [name, bytes] : files_) {
    if (!takes_file(rewrite, name)) continue;
    std::string text = rewritten(rewrite, name, bytes);
    if (text != bytes) changed.push_back(name);
    bytes = std::move(text);
  }
  return changed;
}

Strings ProjectText::files_with_sign(const Fix& fix) const {
  if (!fix.only_with.empty() && !holds(fix.only_with)) return {};
  Strings names;
  for (const auto& [name, text] : searched_) {
    const Regex& sign = is_code_file(name) ? fix.source : fix.script;
    if (!sign.empty() && fix.unless.is_in(text)) return {};
    if (sign.is_in(text)) names.push_back(name);
  }
  return names;
}

std::size_t ProjectText::line_of(const Regex& pattern, const std::string& name) const {
  const std::string& text = searched_.at(name);
  const std::optional<Groups> match = pattern.find(text);
  return match ? static_cast<std::size_t>(std::count(text.data(), match->front().data(), '\n')) + 1 : 0;
}

bool ProjectText::holds(const Regex& pattern) const {
  return std::ranges::any_of(searched_, [&](const auto& file) { return pattern.is_in(file.second); });
}

std::vector<Strings> ProjectText::script_matches(const Fix& fix) const {
  std::vector<Strings> matches;
  for (const auto& [name, text] : searched_)
    if (!is_code_file(name))
      for (const Groups& groups : fix.script.find_all(text))
        matches.emplace_back(groups.begin(), groups.end());
  return matches;
}

}  // namespace gpuwheel::fixes
