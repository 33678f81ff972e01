// Newer glibc declares a few functions that CUDA has long declared, and as noexcept. With a toolkit that does
// not say the same, nvcc compiles no file at all, whichever the compiler.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "toolchain/machine.h"

namespace gpuwheel::toolchain {

// The oldest glibc that clashes with this text of CUDA's crt/math_functions.h; empty when none does.
Version first_clashing_glibc(std::string_view math_functions);

// Nothing when the two go together. The message goes on from the compiler's name.
std::optional<Finding> glibc_fault(const HostCompiler& compiler, const CudaToolkit& cuda);

// Adds the missing noexcept to the headers in `include`, which must be gpuwheel's own. It takes effect only
// under a glibc that needs it, and a second call changes nothing.
void patch_math_declarations(const Path& include);

}  // namespace gpuwheel::toolchain
