// What vendors' headers say about the tools that they accept.
#pragma once

#include <string_view>

#include "toolchain/machine.h"

namespace gpuwheel::toolchain {

// From CUDA's crt/host_config.h. A limit that the text does not state keeps its value in `fallback`.
HostLimits parse_host_config(std::string_view text, HostLimits fallback = {});
// The oldest CUDA that MSVC's yvals_core.h accepts; empty when it states none.
Version parse_stl_cuda_floor(std::string_view text);
// The same for Clang's major version; 0 when it states none.
int parse_stl_clang_floor(std::string_view text);
// The number that follows `marker`, white space aside; 0 when there is none.
int number_after(std::string_view text, std::string_view marker);

}  // namespace gpuwheel::toolchain
