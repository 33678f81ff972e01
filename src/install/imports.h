// The last check: the installed packages are imported, all in one process, so that torch is imported once.
#pragma once

#include <map>
#include <vector>

#include "base/finding.h"
#include "environment/python.h"

namespace gpuwheel::install {

struct Import {
  std::string project;
  Path site;
  std::string module;
};

// An error for each project that does not import, and a warning where this machine lacks what the import
// needs. Throws when torch itself does not import.
std::map<std::string, Finding> try_imports(const environment::Python& python, std::vector<Import> imports,
                                           bool machine_has_gpu, const Path& scratch);

}  // namespace gpuwheel::install
