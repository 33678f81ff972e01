// Which device code runs on which GPU.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/arch.h"

namespace gpuwheel {

struct DeviceCode {
  enum class Kind { sass, ptx, lto, amdgpu };
  Kind kind = Kind::sass;
  Arch arch;  // its `ptx` is never set

  std::string_view kind_name() const;
  std::string to_string() const;  // `sm_90a`, `sm_90 PTX`, `gfx90a:xnack-`

  auto operator<=>(const DeviceCode&) const = default;
};

// Sorted, each once. The driver chooses among the codes of one fatbin.
using DeviceCodes = std::vector<DeviceCode>;

// From worst to best.
enum class Cover { none, ptx, native };

Cover cover(const DeviceCode& code, const Arch& gpu);
Cover cover(const DeviceCodes& codes, const Arch& gpu);

}  // namespace gpuwheel
