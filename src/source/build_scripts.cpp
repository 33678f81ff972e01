#include "source/build_scripts.h"

#include "base/units.h"
#include "io/text_file.h"
#include "platform/files.h"

namespace gpuwheel::source {

bool is_build_script(const Path& file, const Path& project) {
  const std::string name = file.filename().string();
  const std::string folder = file.parent_path().filename().string();
  const bool near_top =
      file.parent_path() == project || contains(folder, "build") || contains(folder, "setup");
  return matches_any(name, "CMakeLists.txt *.cmake Makefile") ||
         (near_top && matches_any(name, "*.py pyproject.toml"));
}

std::string read_command_scripts(const Path& project, const std::vector<Strings>& commands) {
  std::string text;
  for (const Strings& command : commands)
    for (const std::string& word : command) {
      text += word + "\n";
      if (const Path file = project / word; is_file(file) && status_of(file).size < mib)
        text += read_file(file);
    }
  return text;
}

}  // namespace gpuwheel::source
