#pragma once

#include <string>
#include <string_view>

namespace gpuwheel::binary {

// A C++ name of GCC or MSVC as it is written in source, shortened and safe to print. Any other name, and
// one that would be costly to decode, comes back as it is.
std::string demangle(std::string_view symbol);

}  // namespace gpuwheel::binary
