#include "plan/project.h"

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "io/text_file.h"
#include "plan/setup_script.h"
#include "platform/files.h"
#include "source/build_system.h"
#include "source/cmake_text.h"
#include "wheel/metadata.h"
#include "wheel/package_version.h"

namespace gpuwheel::plan {
namespace {

// The `x` of a line `key = x` in setup.cfg.
std::string setup_cfg_value(const Path& file, std::string_view key) {
  if (!is_file(file)) return {};
  for (const std::string& line : split_lines(read_text(file))) {
    const std::size_t at = line.find('=');
    if (at != std::string::npos && lower(trim(line.substr(0, at))) == key)
      return std::string(trim(line.substr(at + 1)));
  }
  return {};
}

void fill_if_empty(std::string& known, const std::string& more) {
  if (known.empty()) known = more;
}

void read_cmake_project(const Path& file, Project& project) {
  for (const auto& [command, words] : source::cmake_commands(read_text(file))) {
    if (command != "project" || words.empty()) continue;
    if (!contains(words[0], "$")) project.name = words[0];
    const auto version = std::ranges::find(words, "VERSION");
    if (words.end() - version >= 2 && Version::parse(version[1])) fill_if_empty(project.version, version[1]);
    return;
  }
}

// By the files' names, and by the words of the build scripts at the top.
bool hints_at_gpu_code(const Path& folder, bool is_top) {
  return std::ranges::any_of(list_folder(folder), [&](const Path& entry) {
    const std::string name = entry.filename().string();
    const FileStatus status = status_of(entry, false);
    if (status.kind == FileStatus::Kind::folder)
      return !name.starts_with('.') && name != "site-packages" && hints_at_gpu_code(entry, false);
    if (is_top && is_file(entry) && matches_any(name, "setup.py pyproject.toml CMakeLists.txt meson.build"))
      return matches_any(lower(read_text(entry)), "*cuda* *nvcc* *rocm* *hipcc*");
    return matches_any(name, "*.cu *.cuh *.hip *.cu.in");
  });
}

}  // namespace

bool Project::accepts(const PythonVersion& python) const {
  return wheel::admits_python(requires_python, python.series);
}

Project read_project(const Path& folder) {
  if (!is_folder(folder))
    throw Error::usage(fmt::format("cannot read the project `{}`", folder),
                       is_file(folder) ? "it is a file" : "there is no such folder",
                       "name the folder that holds setup.py, pyproject.toml or CMakeLists.txt");
  const Path script = folder / "setup.py";
  const Path toml = (folder / "pyproject.toml").lexically_normal();
  const Value pyproject = is_file(toml) ? read_toml(toml) : Value();
  Project project{.name = pyproject["project"]["name"].text(),
                  .version = pyproject["project"]["version"].text(),
                  .is_python = source::is_python_project(folder),
                  .has_cmake = is_file(folder / "CMakeLists.txt"),
                  .requires_python = pyproject["project"]["requires-python"].text()};
  const wheel::Metadata pkg_info(is_file(folder / "PKG-INFO") ? read_text(folder / "PKG-INFO") : "");
  fill_if_empty(project.name, pkg_info.value("Name"));
  project.sdist_version = pkg_info.value("Version");
  project.dependencies = is_file(folder / "PKG-INFO") ? wheel::requirements_of(pkg_info)
                                                      : pyproject["project"]["dependencies"].strings();
  if (is_file(script)) scan_setup_script(read_text(script), project);
  fill_if_empty(project.name, setup_cfg_value(folder / "setup.cfg", "name"));
  fill_if_empty(project.requires_python, setup_cfg_value(folder / "setup.cfg", "python_requires"));
  if (project.has_cmake && project.name.empty()) read_cmake_project(folder / "CMakeLists.txt", project);
  project.has_gpu_code = [folder, answer = std::make_shared<std::optional<bool>>()] {
    if (!answer->has_value()) *answer = hints_at_gpu_code(folder, true);
    return **answer;
  };
  return project;
}

}  // namespace gpuwheel::plan
