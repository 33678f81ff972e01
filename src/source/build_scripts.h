// The text in which a project names the environment variables that it reads.
#pragma once

#include <vector>

#include "base/text.h"

namespace gpuwheel::source {

// CMake's and make's files, and Python's at the top of `project` or in its folders of build helpers.
bool is_build_script(const Path& file, const Path& project);

// The words of `commands`, and the files of `project` that those words name.
std::string read_command_scripts(const Path& project, const std::vector<Strings>& commands);

}  // namespace gpuwheel::source
