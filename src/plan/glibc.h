// The oldest glibc that a Linux cell's artefact must run on: `--glibc`, or `glibc` in [build].
#pragma once

#include <string>
#include <string_view>

#include "model/cell.h"

namespace gpuwheel::plan {

// Holds where neither the option nor the configuration says anything. A generated workflow sets it.
constexpr std::string_view default_glibc_variable = "GPUWHEEL_GLIBC";

// A version such as `2.28`, `torch` for that of the cell's torch, or empty for `none`. Throws a usage error.
std::string read_glibc(std::string_view text);

// Empty where the cell is built with this machine's own compiler. `choice` is from read_glibc().
Version glibc_for(const Cell& cell, std::string_view choice);

// Why the cell cannot be built for its target's glibc; empty when it can.
std::string why_glibc_is_too_old(const Cell& cell);

}  // namespace gpuwheel::plan
