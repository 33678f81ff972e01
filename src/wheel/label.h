// What a local version such as `cu128torch2.9.0andhigher.post4` claims. There is no standard for them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/arch.h"
#include "model/backend.h"
#include "model/version.h"

namespace gpuwheel::wheel {

struct Label {
  std::optional<Backend> backend;  // its version may be a major number alone, or empty
  Version torch;                   // empty when the label does not say
  std::string container;           // `25.09`: for the torch of that NVIDIA container
  std::string other_backend;       // such as `xpu`
  bool torch_or_newer = false;
  bool torch_nightly = false;
  std::optional<bool> cxx11abi;
  // Of `sm89` or `gfx1100`. `ptx` is set where it also claims newer GPUs, and `gfx110x` stays as it is.
  Archs archs;

  // Skips the parts that it cannot read, such as a date or a commit.
  static Label parse(std::string_view local);
  bool names_torch() const { return !torch.empty() || !container.empty(); }
  // Only the minor version counts: torch keeps its C++ interface through patch releases.
  bool fits_torch(const Version& version) const;
};

// `CUDA 12.8`, `CUDA 12`, `ROCm` or `CPU only`.
std::string describe(const Backend& backend);

}  // namespace gpuwheel::wheel
