#include "build/failure.h"

#include <algorithm>

#include "base/units.h"
#include "platform/files.h"

namespace gpuwheel::build {

Error command_failure(const std::string& subject, const Path& log, std::uint64_t start) {
  const File file(log);
  start = std::max(start, file.size() - std::min(file.size(), 4 * mib));
  std::string tail(file.size() - start, '\0');
  file.read_at(start, tail);
  Strings lines = split(tail, "\r\n");
  if (!lines.empty()) lines.pop_back();  // gpuwheel's own line with the status

  // A compiler's first error tells more than the traceback that follows it.
  constexpr std::ptrdiff_t shown = 8;
  auto first = std::ranges::find_if(lines, [](const std::string& line) {
    return contains(line, ": error") || contains(line, "fatal error") || contains(line, "nvcc fatal") ||
           line.starts_with("CMake Error");
  });
  if (first == lines.end()) first -= std::min(shown, std::ssize(lines));
  std::string excerpt;
  for (auto line = first; line != lines.end() && line - first < shown; ++line)
    excerpt += "\n" + line->substr(0, 300);
  return Error(subject, excerpt, fmt::format("the whole log is {}", log));
}

}  // namespace gpuwheel::build
