#include "wheel/tags.h"

#include <algorithm>

namespace gpuwheel::wheel {
namespace {

// `py3` is 3, and `cp310` is 3.10.
Version tag_version(std::string_view digits) {
  if (!all_digits(digits)) return {};
  return Version::leading(fmt::format("{}.{}", digits[0], digits.substr(1)));
}

bool tag_pair_fits(std::string_view interpreter, std::string_view abi, const PythonVersion& python) {
  const bool generic = consume(interpreter, "py");
  if (!generic && !consume(interpreter, "cp")) return false;
  const Version version = tag_version(interpreter);
  const bool reached = version.major() == python.series.major() && version <= python.series;
  if (generic) return abi == "none" && reached;
  if (abi == (python.free_threaded ? "abi3t" : "abi3")) return reached;
  consume_suffix(abi, "m");
  return version == python.series && (abi == "none" || abi == python.tag());
}

}  // namespace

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
    return machine == "i686" ? "win32" : fmt::format("win_{}", machine == "x86_64" ? "amd64" : "arm64");
  if (musl) return "musllinux_1_2_" + machine;
  return glibc.empty() ? "linux_" + machine
                       : fmt::format("manylinux_{}_{}_{}", glibc.major(), glibc.minor(), machine);
}

bool fits_python(const WheelName& name, const PythonVersion& python) {
  for (const std::string& interpreter : split(lower(name.python), "."))
    for (const std::string& abi : split(lower(name.abi), "."))
      if (tag_pair_fits(interpreter, abi, python)) return true;
  return false;
}

bool fits_platform(const WheelName& name, const Platform& machine) {
  return std::ranges::any_of(split(name.platform, "."), [&](const std::string& tag) {
    const auto wanted = Platform::parse(tag);
    if (!wanted) return tag == "any";
    return wanted->os == machine.os && wanted->machine == machine.machine && wanted->musl == machine.musl &&
           (machine.glibc.empty() || wanted->glibc <= machine.glibc);
  });
}

}  // namespace gpuwheel::wheel
