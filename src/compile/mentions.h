// The header names that a source file's directives mention. Conditions and comments are ignored, so there
// are more than the preprocessor looked for, and never fewer.
#pragma once

#include <string_view>

#include "compile/has_include.h"

namespace gpuwheel::compile {

struct Mentions {
  Strings quoted;               // #include "name"
  Strings angled;               // #include <name>
  Strings tested;               // in #if or #define, where __has_include or a later #include may use them
  bool computes = false;        // includes a name that a macro gives
  bool is_read_once = false;    // has #pragma once
  Directives directives;        // for has_include.h
  std::string why_uncacheable;  // a construct that brings in what no header holds, such as __TIME__
};

Mentions find_mentions(std::string_view text);
// Adds each "name" and <name> in `text` that could be a path.
void find_header_names(std::string_view text, Strings& names);

}  // namespace gpuwheel::compile
