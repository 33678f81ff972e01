// The headers whose presence a compile may have tested through macros.
//
// No compiler lists a file that __has_include looked for, yet the arrival or removal of that file changes the
// object. A name that stands plainly in an #if is found by mentions.h. This file follows the rest: macros
// that stand for __has_include or for a name, through any number of levels. It does not expand macros in
// general, so where a name is pasted or otherwise computed, the compile is not cached.
#pragma once

#include "base/text.h"

namespace gpuwheel::compile {

// Of all files that a compile read, whether or not the preprocessor heeded them.
struct Directives {
  Strings definitions;  // what follows `#define`
  Strings conditions;   // what follows `#if` or `#elif`
};

struct TestedHeaders {
  Strings quoted;  // sought beside whichever file expands the macro, and then like the others
  Strings angled;
};

// Throws Uncacheable.
TestedHeaders find_headers_tested_by_macros(const Directives& directives);

}  // namespace gpuwheel::compile
