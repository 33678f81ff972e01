// Edits of a file's text that leave all else as it was: comments, strings, line ends and the encoding.
#pragma once

#include <string>
#include <string_view>

#include "fixes/fix.h"

namespace gpuwheel::fixes {

// By its name: a source or a header of C, C++, CUDA or HIP.
bool is_code_file(std::string_view name);
// C++ with spaces in place of its comments, so that each other byte keeps its place.
std::string without_comments(std::string_view code);
// Python, CMake or make without the lines that are comments.
std::string without_comment_lines(std::string_view script);

// Whether `rewrite` is meant for the file `name`.
bool takes_file(const Rewrite& rewrite, std::string_view name);
// In code, no rule matches in a comment, or in a string other than a header's name.
std::string rewritten(const Rewrite& rewrite, std::string_view name, std::string_view text);

}  // namespace gpuwheel::fixes
