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
    return wanted->os == machine.os && wanted->cpu == machine.cpu && wanted->musl == machine.musl &&
           (machine.glibc.empty() || wanted->glibc <= machine.glibc);
  });
}

}  // namespace gpuwheel::wheel
