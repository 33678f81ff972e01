// Compares a slim compile with a compile of the whole text, for --audit-cache.
//
// The two objects are not equal byte for byte: the whole text leaves unused constants and inline functions
// behind, and the compilers number their labels through them.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuwheel::compile {

// Each names the first difference that matters, and is empty when there is none.

// The functions and the variables that they use, in the PTX files of two runs of the stages.
std::string difference_in_device_code(const Path& slim_folder, const Path& whole_folder);
// What the objects define for others and need from them, and whether they run code when they are loaded.
std::string difference_in_symbols(std::string_view slim_object, std::string_view whole_object);

}  // namespace gpuwheel::compile
