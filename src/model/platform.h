// The kind of machine that a binary runs on.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/os.h"
#include "model/version.h"

namespace gpuwheel {

struct Platform {
  Os os = Os::linux;
  std::string cpu = "x86_64";  // as Linux names it, on either system: `x86_64`, `aarch64`, `i686`
  Version glibc{};             // the oldest that will do; empty for `linux_x86_64`, which promises nothing
  bool musl = false;

  // From a wheel's platform tag. Nothing for `any`, and for systems other than Linux and Windows.
  static std::optional<Platform> parse(std::string_view tag);
  std::string to_string() const;  // as a wheel's platform tag
  std::string system() const;     // `linux`, `windows` or `linux-aarch64`

  bool operator==(const Platform&) const = default;
};

}  // namespace gpuwheel
