// In the prefix, C: is a folder of gpuwheel's home and Z: is the root of this machine.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuwheel::wine {

Path prefix_folder();

// Both keep an empty path empty.
std::string windows_path(const Path& path);
Path linux_path(std::string_view path);

// For a setting that may be a path or a URL: only the name of an existing file or folder is changed.
std::string windows_place(const std::string& place);
// A message of gpuwheel.exe, with paths that this machine's user can open.
std::string with_linux_paths(std::string_view text);

}  // namespace gpuwheel::wine
