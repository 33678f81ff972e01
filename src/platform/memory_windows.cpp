#include <algorithm>

#include "platform/memory.h"
#include "platform/win32.h"

namespace gpuwheel {

std::uint64_t available_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  // An allocation fails when the commit charge is used up, however much physical memory is free.
  std::uint64_t room = std::min(status.ullAvailPhys, status.ullAvailPageFile);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  if (QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof job, nullptr) &&
      (job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_JOB_MEMORY) != 0)
    room = std::min<std::uint64_t>(room, job.JobMemoryLimit);
  return room;
}

void release_free_memory() {
  HeapCompact(GetProcessHeap(), 0);
}

}  // namespace gpuwheel
