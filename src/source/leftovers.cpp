#include "source/leftovers.h"

#include <algorithm>

#include "base/units.h"
#include "io/text_file.h"
#include "platform/system.h"

namespace gpuwheel::source {
namespace {

bool is_same_place(const Path& one, const Path& other) {
  std::error_code missing;
  return std::filesystem::equivalent(one, other, missing);
}

// A module is for one Python and one torch, so the build has to make its own.
bool is_python_module(const Path& file, const std::string& name) {
  if (matches_any(name, "*.pyd *.cpython-*.so *.abi3.so")) return true;
  if (!name.ends_with(".so")) return false;
  // The names of exported symbols lie near the start of a shared library.
  File library(file);
  std::string start(std::min(library.size(), 64 * mib), '\0');
  library.read_at(0, start);
  return contains(start, "PyInit_" + name.substr(0, name.find('.')) + '\0');
}

}  // namespace

Leftovers::Leftovers(const Path& project, const Surroundings& surroundings)
    : out_(surroundings.out), is_sdist_(is_file(project / "PKG-INFO")) {
  std::vector<Path> scripts = list_folder(project);
  std::erase_if(scripts, [](const Path& file) {
    return !matches_any(file.filename().string(),
                        "*setup*.py *build*.py setup.cfg pyproject.toml gpuwheel.toml MANIFEST.in "
                        "CMakeLists.txt *.cmake meson.build Makefile");
  });
  for (const Strings& command : surroundings.commands)
    for (const std::string& word : command) {
      add_names(word, false);
      scripts.push_back(project / word);
    }
  for (const Path& script : scripts)
    if (is_file(script) && status_of(script).size < mib)
      add_names(read_text(script), matches_any(script.filename().string(), "*.py *.toml"));
}

// Where paths stand in quotes, a bare word such as `data` in a comment names no folder.
void Leftovers::add_names(const std::string& script, bool quotes_its_paths) {
  for (const std::string& piece : split(script, "\"'/\\\n")) {
    named_.insert(piece);
    for (const std::string& word : split(piece, " \t(){},;=:"))
      if (!quotes_its_paths || contains(word, ".")) named_.insert(word);
  }
}

bool Leftovers::is_out(const Path& folder) const {
  return is_same_place(folder, out_);
}

bool Leftovers::is_stale_folder(const Path& folder, const std::string& name, bool at_top) const {
  const auto has = [&](const char* mark) {
    return status_of(folder / mark).kind != FileStatus::Kind::missing;
  };
  // An unpacked sdist has no other list of its data files.
  if (name.ends_with(".egg-info")) return !is_sdist_;
  if (at_top && name == "build" && !has("CMakeCache.txt"))
    // Some projects keep their build scripts in a folder of this name.
    return std::ranges::none_of(list_folder(folder),
                                [](const Path& file) { return file.extension() == ".py"; });
  return matches_any(name, "__pycache__ CMakeFiles .eggs .tox .nox .*_cache .vs .idea .outdated") ||
         (at_top && matches_any(name, "_skbuild dist wheelhouse")) ||
         (folder.parent_path().filename() == "build" &&
          matches_any(name, "lib lib.* temp.* bdist.* scripts-*") &&
          is_file(folder.parent_path().parent_path() / "setup.py")) ||
         has("pyvenv.cfg") || has("conda-meta") || has("CACHEDIR.TAG") ||
         (has("CMakeCache.txt") && !has("CMakeLists.txt")) || is_same_place(folder, gpuwheel_home());
}

bool Leftovers::is_stale_file(const Path& file, const std::string& name) const {
  if (matches_any(name, "*.pyc CMakeCache.txt nohup.out .gpuwheel-*")) return true;
  if (!is_named(name)) {
    if (matches_any(name, "*.whl *.zip *.7z *.tar.zst") && is_out(file.parent_path())) return true;
    // In a Python package, wheels and logs may be data.
    if (matches_any(name, "*.whl *.log") && !is_file(file.parent_path() / "__init__.py")) return true;
  }
  return is_python_module(file, name);
}

bool is_compiled(const std::string& name) {
  return matches_any(lower(name), "*.so *.so.* *.a *.o *.dll *.lib *.obj");
}

}  // namespace gpuwheel::source
