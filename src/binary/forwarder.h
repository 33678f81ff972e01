// Writes the smallest DLL: it has no code, and its one export stands for a function of another DLL.
#pragma once

#include <string>
#include <string_view>

namespace gpuwheel::binary {

// For x86-64. `target` is like `advapi32.SystemFunction036`.
std::string forwarding_dll(std::string_view file_name, std::string_view function, std::string_view target);

}  // namespace gpuwheel::binary
