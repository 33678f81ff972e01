// The machine's memory.
#pragma once

#include <cstdint>

namespace gpuwheel {

// In bytes: what new processes can use without swapping, within this process's container if it has one.
std::uint64_t available_memory();

}  // namespace gpuwheel
