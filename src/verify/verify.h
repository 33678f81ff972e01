// Says from its files alone whether a wheel will work.
#pragma once

#include <optional>

#include "base/finding.h"
#include "base/text.h"
#include "model/arch.h"
#include "model/backend.h"

namespace gpuwheel::verify {

struct Options {
  Archs archs;  // each needs machine code, and PTX too where it says so
  bool require_device_code = true;
  // Whose device code is required; none for `cpu`. Nothing: as the wheel's label says.
  std::optional<Backend::Kind> backend = Backend::Kind::cuda;
  Archs gpus{};        // each must be able to run the code; PTX alone is a warning
  Path against{};      // a Python environment, a folder that holds `torch/`, or a torch wheel
  bool debug = false;  // a Debug build may use the debug runtime
  // For a file that was just built, and can be mended: what is wrong for only some users is an error too.
  bool strict = false;
  bool allow_missing_kernels = false;  // even so
};

struct Report {
  Findings findings;
  Strings binaries;        // the member paths of a wheel's shared libraries, or of an archive's binaries
  Strings device_code;     // `sm_80`, `sm_90 PTX`
  Strings packages{};      // those that a user of the wheel imports: `attn`, `vendor.attn`
  Strings requirements{};  // each Requires-Dist
};

// A damaged wheel is a finding, not an exception. An `against` that cannot be used throws a usage error.
Report verify_wheel(const Path& wheel, const Options& options);
// The check of `Options::against` alone, for the members `binaries`. It runs nothing of the wheel, and so
// stands in where those cannot be loaded.
Findings resolve_imports(const Path& wheel, const Path& against, const Strings& binaries);
// The same as verify_wheel() for a native library or its archive, which has neither tags nor metadata.
Report verify_library(const Path& archive, const Options& options);

}  // namespace gpuwheel::verify
