#pragma once

#include <cstdint>

namespace gpuwheel {

// What new processes can take without swapping, within the limit of a container or a job.
std::uint64_t available_memory();

// Gives the memory that this process has freed back to the system.
void release_free_memory();

}  // namespace gpuwheel
