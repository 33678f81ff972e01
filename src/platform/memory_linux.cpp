#include <malloc.h>

#include "platform/kernel_memory.h"
#include "platform/memory.h"

namespace gpuwheel {

std::uint64_t available_memory() {
  return available_by_kernel_files("/");
}

void release_free_memory() {
  malloc_trim(0);
}

}  // namespace gpuwheel
