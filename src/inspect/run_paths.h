// Takes the build machine's folders out of the run paths of ELF files.
#pragma once

#include <string>
#include <string_view>

#include "inspect/module.h"

namespace gpuwheel::inspect {

// Whether a run path is not relative to $ORIGIN, and so names a place on the machine that linked the file.
bool is_fixed_run_path(std::string_view path);
bool has_fixed_run_path(const Module& module);

// Edits the bytes of an ELF file, whose size stays. `installed` is the file's path below site-packages, or
// empty: a run path into site-packages then becomes relative to $ORIGIN, and is not dropped.
void remove_fixed_run_paths(std::string& elf, std::string_view installed);
// The same for each binary below a folder.
void remove_fixed_run_paths_under(const Path& folder);

}  // namespace gpuwheel::inspect
