#include "platform/memory.h"
#include "platform/win32.h"

namespace gpuwheel {

std::uint64_t available_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return status.ullAvailPhys;
}

}  // namespace gpuwheel
