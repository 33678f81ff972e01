#pragma once

#include <string_view>

#include "base/os.h"
#include "base/text.h"

namespace gpuwheel::compile {

// Splits a response file or a command line as the compilers of `os` do.
Strings split_words(std::string_view text, Os os);
// Whether `word` matches one of the space-separated globs in `patterns`.
bool matches_any(std::string_view word, std::string_view patterns);

}  // namespace gpuwheel::compile
