#include "source/build_system.h"

#include "base/error.h"
#include "io/text_file.h"
#include "platform/files.h"

namespace gpuwheel::source {

bool is_python_project(const Path& folder) {
  return is_file(folder / "pyproject.toml") || is_file(folder / "setup.py");
}

BuildSystem read_build_system(const Path& folder) {
  BuildSystem system;
  if (!is_file(folder / "pyproject.toml")) {
    if (is_file(folder / "setup.py")) return system;
    throw Error::usage(fmt::format("`{}` holds no Python project", folder),
                       "it has neither pyproject.toml nor setup.py",
                       "run gpuwheel in the project's folder, or name that folder");
  }
  const Value table = read_toml(folder / "pyproject.toml")["build-system"];
  if (table["requires"].is_array()) system.requirements = table["requires"].strings();
  if (table["build-backend"].is_string()) system.backend = table["build-backend"].text();
  system.backend_path = table["backend-path"].strings();
  return system;
}

}  // namespace gpuwheel::source
