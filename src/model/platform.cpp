#include "model/platform.h"

#include "base/text.h"

namespace gpuwheel {

std::optional<Platform> Platform::parse(std::string_view tag) {
  const std::string lowered = lower(tag);
  std::string_view rest = lowered;
  if (rest == "win_amd64") return Platform{Os::windows, "x86_64"};
  if (rest == "win_arm64") return Platform{Os::windows, "aarch64"};
  if (rest == "win32") return Platform{Os::windows, "i686"};
  if (consume(rest, "linux_")) return Platform{Os::linux, std::string(rest)};
  if (consume(rest, "manylinux1_")) return Platform{Os::linux, std::string(rest), {2, 5}};
  if (consume(rest, "manylinux2010_")) return Platform{Os::linux, std::string(rest), {2, 12}};
  if (consume(rest, "manylinux2014_")) return Platform{Os::linux, std::string(rest), {2, 17}};
  const bool musl = consume(rest, "musllinux_");
  if (!musl && !consume(rest, "manylinux_")) return std::nullopt;
  const Strings parts = split(rest, "_");
  const auto libc = parts.size() > 2 ? Version::parse(parts[0] + "." + parts[1]) : std::nullopt;
  if (!libc) return std::nullopt;
  return Platform{Os::linux, join({parts.begin() + 2, parts.end()}, "_"), musl ? Version{} : *libc, musl};
}

std::string Platform::to_string() const {
  if (os == Os::windows)
    return cpu == "i686" ? "win32" : fmt::format("win_{}", cpu == "x86_64" ? "amd64" : "arm64");
  if (musl) return "musllinux_1_2_" + cpu;
  return glibc.empty() ? "linux_" + cpu
                       : fmt::format("manylinux_{}_{}_{}", glibc.major(), glibc.minor(), cpu);
}

std::string Platform::system() const {
  return fmt::format("{}{}", gpuwheel::to_string(os), cpu == "x86_64" ? "" : "-" + cpu);
}

}  // namespace gpuwheel
