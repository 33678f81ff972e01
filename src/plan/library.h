// A native CMake library, which takes the place of the wheel when the configuration has [library].
#pragma once

#include <map>
#include <string>

#include "base/text.h"

namespace gpuwheel::plan {

// In a planned cell the templates in `cmake` and `archive` are filled in.
struct Library {
  std::string name;
  std::string version;
  Path folder;         // of the top CMakeLists.txt; empty for the project's own
  std::string git;     // a URL to clone instead
  std::string commit;  // in full; always set with `git`
  // Cache variables. A planned cell's include CMAKE_CUDA_ARCHITECTURES or the HIP equivalents.
  std::map<std::string, std::string> cmake;
  std::string archive = "{name}-{version}-{os}-{backend}-{config_lower}.zip";  // or .7z, or .tar.zst
};

}  // namespace gpuwheel::plan
