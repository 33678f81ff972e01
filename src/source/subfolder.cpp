#include "source/subfolder.h"

#include <algorithm>

#include "base/error.h"
#include "io/text_file.h"
#include "source/build_system.h"

namespace gpuwheel::source {
namespace {

constexpr int deepest_subfolder = 4;

std::string text_of(const Path& file) {
  return is_file(file) ? read_file(file) : "";
}

bool may_compile(const Path& top) {
  if (is_file(top / "CMakeLists.txt") || is_file(top / "gpuwheel.toml")) return true;
  const std::string scripts = lower(text_of(top / "setup.py") + text_of(top / "pyproject.toml"));
  return std::ranges::any_of(
      Strings{"ext_modules", "ext-modules", "extension(", "cmdclass", "cmake", "meson", "scikit", "maturin",
              "hooks", "build.py", "backend-path", "subprocess", "system(", "gpuwheel"},
      [&](const std::string& word) { return contains(scripts, word); });
}

void find_extensions(const Path& folder, const Path& name, int depth, Strings& found) {
  for (const Path& inner : list_folder(folder)) {
    if (status_of(inner, false).kind != FileStatus::Kind::folder || is_file(inner / "pyvenv.cfg") ||
        matches_any(inner.filename().string(),
                    ".* build dist example* test* doc* site-packages node_modules"))
      continue;
    if (contains(text_of(inner / "setup.py"), "CUDAExtension"))
      found.push_back((name / inner.filename()).generic_string());
    else if (depth < deepest_subfolder)
      find_extensions(inner, name / inner.filename(), depth + 1, found);
  }
}

}  // namespace

Source with_extension_folder(Source source, bool passes_over_package) {
  const bool is_package = is_python_project(source.folder);
  // A folder that is neither a package nor a checkout may be the user's home, full of other people's
  // projects.
  const bool is_one_project = is_package || source.fetched || is_file(source.folder / "README.md") ||
                              status_of(source.folder / ".git").kind != FileStatus::Kind::missing;
  if (!is_one_project || (is_package && !passes_over_package) || may_compile(source.folder)) return source;
  Strings found;
  find_extensions(source.folder, {}, 1, found);
  // A package's bundled libraries are other packages.
  std::erase_if(found, [&](const std::string& name) {
    return is_package && std::ranges::any_of(split(lower(name), "/"), [](const std::string& part) {
             return matches_any(part,
                                "third*party 3rd*party extern* vendor* submodules dep dependencies deps");
           });
  });
  if (found.size() > 1 && !is_package)
    throw Error::usage(fmt::format("`{}` holds no project, but several extensions", source.folder), "",
                       printable("name those that you want: " + join(found, " ")));
  if (found.size() != 1) return source;
  source.subfolder = found.front();
  source.folder = (source.folder / found.front()).make_preferred();
  return source;
}

}  // namespace gpuwheel::source
