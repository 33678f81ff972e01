#include <algorithm>
#include <deque>

#include "doctor/checks.h"
#include "io/text_file.h"
#include "platform/files.h"
#include "platform/registry.h"
#include "resolve/pytorch_source.h"
#include "source/cmake_text.h"
#include "toolchain/search.h"

namespace gpuwheel::doctor {
namespace {

constexpr std::size_t longest_windows_path = 259;

bool looks_like_project(const Path& folder) {
  return std::ranges::any_of(Strings{"setup.py", "pyproject.toml", "CMakeLists.txt"},
                             [&](const std::string& name) { return is_file(folder / name); });
}

// Paths from `folder`, the shallow ones first. A huge tree is cut short, to keep the check quick.
Strings list_project_files(const Path& folder) {
  constexpr std::size_t enough = 20'000;
  Strings files;
  for (std::deque<std::string> waiting = {""}; !waiting.empty() && files.size() < enough;
       waiting.pop_front()) {
    const Path here = folder / waiting.front();
    if (!waiting.front().empty() && (is_file(here / "pyvenv.cfg") || is_file(here / "CMakeCache.txt")))
      continue;
    for (const Path& entry : list_folder(here)) {
      const std::string name = waiting.front() + entry.filename().string();
      if (status_of(entry, false).kind != FileStatus::Kind::folder)
        files.push_back(name);
      else if (!entry.filename().string().starts_with('.') && name != "build" && name != "dist")
        waiting.push_back(name + "/");
    }
  }
  return files;
}

Findings check_submodules(const Path& folder) {
  if (!is_file(folder / ".gitmodules")) return {};
  Strings absent;
  bool any_empty = false;
  bool any_present = false;
  for (const std::string& line : split_lines(read_text(folder / ".gitmodules"))) {
    const std::size_t equals = line.find('=');
    if (equals == std::string::npos || trim(line.substr(0, equals)) != "path") continue;
    const std::string name = replace_all(trim(line.substr(equals + 1)), "\"", "");
    std::vector<Path> entries = list_folder(folder / name);
    std::erase(entries, folder / name / ".git");
    if (entries.empty()) absent.push_back(name);
    any_empty = any_empty || (entries.empty() && is_folder(folder / name));
    any_present = any_present || !entries.empty();
  }
  // An sdist holds what its build needs, and people leave out the submodules of other backends.
  if (absent.empty() || is_file(folder / "PKG-INFO")) return {};
  const std::string names = join_words(
      absent.size() > 4 ? Strings{absent[0], absent[1], counted(absent.size() - 2, "other")} : absent, "and");
  const bool in_git = status_of(folder / ".git").kind != FileStatus::Kind::missing;
  return {{"submodule-missing", any_empty && !any_present ? Severity::error : Severity::warning,
           fmt::format("{} never checked out: {}", absent.size() == 1 ? "a submodule was" : "submodules were",
                       printable(names)),
           fmt::format("run `git submodule update --init --recursive`{}",
                       in_git ? "" : " in a clone; a downloaded ZIP of a repository has none")}};
}

Findings check_path_lengths(const Path& folder, const Strings& files) {
  // PyTorch itself is built where it lies. Of any other project gpuwheel builds a copy, in
  // <home>\w\<8 characters>\s.
  const bool in_place = resolve::is_pytorch_source(folder);
  const std::size_t base =
      in_place ? std::filesystem::absolute(folder).native().size() + 1 : gpuwheel_home().native().size() + 14;
  const auto is_source = [](const std::string& file) {
    // A vendored library, such as flash-attention's CUTLASS, brings examples and tests that no wheel
    // compiles.
    return includes({".c", ".cc", ".cpp", ".cu", ".hip"}, Path(file).extension().string()) &&
           !matches_any(file, "*/examples/* */test/* */tests/*");
  };
  Findings findings;
  for (const bool sources : {true, false}) {
    std::string longest;
    for (const std::string& file : files)
      if (is_source(file) == sources && file.size() > longest.size()) longest = file;
    if (const std::optional<Finding> finding = check_path_length(longest, sources, base))
      findings.push_back(*finding);
  }
  if (in_place)
    for (Finding& finding : findings) finding.hint = R"(move the checkout to a short folder, such as C:\pt)";
  if (!findings.empty() &&
      machine_setting(R"(SYSTEM\CurrentControlSet\Control\FileSystem)", "LongPathsEnabled") != "1")
    findings.front().hint +=
        "\nfor git and Python, also run `git config --global core.longpaths true`, and have an administrator "
        "turn on LongPathsEnabled";
  return findings;
}

// The `min` and `max` of `cmake_minimum_required(VERSION min...max)`; both are `min` without a range.
std::pair<Version, Version> declared_cmake_range(const Path& file) {
  for (const auto& [name, words] : source::cmake_commands(read_text(file))) {
    if (name != "cmake_minimum_required" || words.size() < 2) continue;
    const std::size_t dots = words[1].find("...");
    return {Version::leading(words[1].substr(0, dots)),
            Version::leading(dots == std::string::npos ? words[1] : words[1].substr(dots + 3))};
  }
  return {};
}

Findings check_cmake(const Path& folder, const Strings& files, const Variables& variables) {
  if (!is_file(folder / "CMakeLists.txt")) return {};
  const Strings words = split(toolchain::ask_tool({"cmake", "--version"}, variables), " \r\n");
  const Version cmake = words.size() > 2 ? Version::leading(words[2]) : Version{};
  if (cmake.empty()) return {};
  // A Python project may bring another CMake among its build requirements.
  const bool python = is_file(folder / "pyproject.toml") || is_file(folder / "setup.py");
  if (const Version oldest = declared_cmake_range(folder / "CMakeLists.txt").first; cmake < oldest)
    return {{"cmake-too-new-or-old", python ? Severity::warning : Severity::error,
             fmt::format("the project needs CMake {}, and the one on PATH is {}", oldest.to_string(),
                         cmake.to_string()),
             "run `pip install --upgrade cmake`"}};
  if (cmake.major() < 4 || !variables.get("CMAKE_POLICY_VERSION_MINIMUM").empty()) return {};
  for (const std::string& file : files) {
    if (Path(file).filename() != "CMakeLists.txt" || !is_file(folder / file)) continue;
    if (const Version newest = declared_cmake_range(folder / file).second;
        !newest.empty() && newest < Version{3, 5})
      return {{"cmake-too-new-or-old", Severity::warning,
               fmt::format("CMake {} refuses {}, which is written for CMake {}", cmake.to_string(),
                           printable(file), newest.to_string()),
               "add `--env CMAKE_POLICY_VERSION_MINIMUM=3.5`"}};
  }
  return {};
}

}  // namespace

std::optional<Finding> check_path_length(const std::string& longest, bool is_source, std::size_t base) {
  // setuptools repeats a source's path under this folder, and ninja adds a file for its dependencies.
  constexpr std::string_view object_path = R"(build\temp.win-amd64-cpython-312\Release\.obj.d)";
  const std::size_t length = base + Path(longest).u16string().size() + (is_source ? object_path.size() : 0);
  if (longest.empty() || length <= longest_windows_path) return std::nullopt;
  // Whether the file is ever compiled or included, only the build can tell.
  return Finding{
      "path-too-long", Severity::warning,
      fmt::format("{}{} would have a path of {} characters, and Microsoft's compiler stops at {}",
                  is_source ? "the object file of " : "", printable(longest), length, longest_windows_path),
      R"(set GPUWHEEL_HOME to a short folder, such as C:\gw)"};
}

Findings check_project(const Path& folder, const Variables& variables) {
  Findings findings = check_submodules(folder);
  const bool windows = variables.os() == Os::windows;
  if (!looks_like_project(folder) || !(windows || is_file(folder / "CMakeLists.txt"))) return findings;
  const Strings files = list_project_files(folder);
  if (windows) append(findings, check_path_lengths(folder, files));
  append(findings, check_cmake(folder, files, variables));
  return findings;
}

}  // namespace gpuwheel::doctor
