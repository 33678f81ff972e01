// Which Pythons and systems a wheel's tags admit.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/os.h"
#include "model/version.h"
#include "wheel/name.h"

namespace gpuwheel::wheel {

struct Platform {
  Os os = Os::linux;
  std::string machine;  // `x86_64`, `aarch64`, `i686`, on either system
  Version glibc;        // empty for `linux_x86_64`, which promises nothing
  bool musl = false;

  // Nothing for `any`, and for systems other than Linux and Windows.
  static std::optional<Platform> parse(std::string_view tag);
  std::string to_string() const;  // as a tag
};

bool fits_python(const WheelName& name, const PythonVersion& python);
// `machine.glibc` is the one that it has; empty means any.
bool fits_platform(const WheelName& name, const Platform& machine);

}  // namespace gpuwheel::wheel
