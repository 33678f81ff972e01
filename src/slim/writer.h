// Writes the kept pieces of a text, each on its own line and in its own column.
#pragma once

#include <string>
#include <string_view>

#include "slim/reach.h"

namespace gpuwheel::slim {

// Of a cut piece only the pragmas stay, and a header of which nothing stays loses its line markers and
// namespaces too.
// `hollow_body` goes between the braces of each hollow function.
std::string write_kept_text(const Outline& outline, const Selection& selection, bool keeps_python,
                            std::string_view hollow_body);

}  // namespace gpuwheel::slim
