// verify/ says from its files alone whether a wheel or a library will work.
//
//   checks.h        one pass over the archive gives Contents, and each check turns Contents into findings
//   target.h        the torch that a wheel is checked against
//   loader.h        resolves imports as each system's loader would; reasons.h says why one is missing
//   load_results.h  judges what a real load, which steps/ runs, came to
//
// Invariants:
// - No code of the wheel runs here, so a wheel for any system can be checked on any other.
// - A damaged file is a finding, not an exception.
// - A check that could not run is reported as not run, never as passed.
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
  bool allow_missing_kernels = false;  // with `strict`, too
};

struct Report {
  Findings findings;
  Strings binaries;        // the member paths of a wheel's shared libraries, or of an archive's binaries
  Strings device_code;     // `sm_80`, `sm_90 PTX`
  Strings packages{};      // what a user of the wheel imports: `attn`, `vendor.attn`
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
