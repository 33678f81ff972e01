// How a Python project asks to be built (PEP 517 and 518).
#pragma once

#include <string>

#include "base/text.h"

namespace gpuwheel::source {

struct BuildSystem {
  std::string backend = "setuptools.build_meta:__legacy__";
  Strings backend_path;
  Strings requirements{"setuptools"};
};

bool is_python_project(const Path& folder);
// Throws a usage error when `folder` holds no Python project.
BuildSystem read_build_system(const Path& folder);

}  // namespace gpuwheel::source
