// Windows shells leave `dist\*.whl` to the program.
#pragma once

#include <vector>

#include "base/text.h"

namespace gpuwheel {

// The path itself if it exists, else the paths that its `*` and `?` match.
std::vector<Path> expand_pattern(const Path& pattern);
// Expands each pattern. A pattern without a match stays, for its reader to refuse.
std::vector<Path> expand_patterns(const Strings& patterns);
// Likewise where one file is meant. Several matches are a usage error.
Path expand_to_one(const std::string& pattern);

}  // namespace gpuwheel
