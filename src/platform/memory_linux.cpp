#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

#include "platform/memory.h"

namespace gpuwheel {
namespace {

constexpr std::uint64_t no_memory_limit = std::numeric_limits<std::uint64_t>::max();

// The number after the word `key`, or the file's first when there is no key.
std::optional<std::uint64_t> kernel_number(const char* path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  std::uint64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

// The page cache counts against a container's limit, but gives way.
std::uint64_t left_in_cgroup(const char* limit_file, const char* statistics_file, std::string_view used_key) {
  const std::uint64_t limit = kernel_number(limit_file).value_or(no_memory_limit);
  return limit - std::min(limit, kernel_number(statistics_file, used_key).value_or(0));
}

}  // namespace

std::uint64_t available_memory() {
  const std::optional<std::uint64_t> free_kib = kernel_number("/proc/meminfo", "MemAvailable:");
  return std::min({free_kib ? *free_kib * 1024 : no_memory_limit,
                   left_in_cgroup("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.stat", "anon"),
                   left_in_cgroup("/sys/fs/cgroup/memory/memory.limit_in_bytes",
                                  "/sys/fs/cgroup/memory/memory.stat", "total_rss")});
}

}  // namespace gpuwheel
