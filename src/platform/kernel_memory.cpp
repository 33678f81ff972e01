#include "platform/kernel_memory.h"

#include <algorithm>

#include "base/units.h"
#include "platform/files.h"

namespace gpuwheel {
namespace {

// The kernel's files report no size.
std::string read_kernel_file(const Path& path) {
  if (!is_file(path)) return {};
  std::string text(16 * kib, '\0');
  text.resize(File(path).read_at(0, text));
  return text;
}

// The number after the word `name`, or the first word when `name` is empty.
std::optional<std::int64_t> kernel_number(const Path& path, std::string_view name = "") {
  const Strings words = split(read_kernel_file(path), " \n");
  auto word = name.empty() ? words.begin() : std::ranges::find(words, name);
  if (!name.empty() && word != words.end()) ++word;
  return word == words.end() ? std::nullopt : parse_integer(*word);
}

// The kernel gives up cached files before it kills anything.
std::int64_t room_in_group(const Path& group, bool unified) {
  const auto limit = kernel_number(group / (unified ? "memory.max" : "memory.limit_in_bytes"));
  if (!limit) return INT64_MAX;
  std::int64_t used =
      kernel_number(group / (unified ? "memory.current" : "memory.usage_in_bytes")).value_or(0);
  for (const std::string_view kind : {"active_file", "inactive_file"})
    used -=
        kernel_number(group / "memory.stat", fmt::format("{}{}", unified ? "" : "total_", kind)).value_or(0);
  return *limit - std::max<std::int64_t>(used, 0);
}

}  // namespace

std::uint64_t available_by_kernel_files(const Path& root) {
  std::int64_t room = kernel_number(root / "proc/meminfo", "MemAvailable:").value_or(4 << 20) * 1024;
  for (const std::string& line : split_lines(read_kernel_file(root / "proc/self/cgroup"))) {
    const bool unified = line.starts_with("0::");
    if ((!unified && !contains(line, ":memory:")) || !contains(line, ":/")) continue;
    const Path mount = root / (unified ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
    // The limit of each parent group holds too.
    for (Path group = line.substr(line.find(":/") + 2);; group = group.parent_path()) {
      room = std::min(room, room_in_group(mount / group, unified));
      if (!group.has_relative_path()) break;
    }
  }
  return static_cast<std::uint64_t>(std::max<std::int64_t>(room, 0));
}

}  // namespace gpuwheel
