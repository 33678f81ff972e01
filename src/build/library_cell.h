#pragma once

#include "build/job.h"

namespace gpuwheel::build {

// Takes one cell of a CMake library from its source to an archive in the output folder.
void build_library_cell(Job& job);

// What [library] names as its source; `project` when it names none.
source::Source library_source(const plan::Library& library, const source::Source& project);

}  // namespace gpuwheel::build
