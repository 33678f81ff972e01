#pragma once

#include <string>

namespace gpuwheel {

// Decodes a C++ name of GCC's kind. Empty for any other name, or when the runtime is Microsoft's.
std::string demangle_with_runtime(const std::string& symbol);

}  // namespace gpuwheel
