// Makes the architectures of an nvcc command those of the cell, whatever the project has written.
//
// A command whose targets all have a suffix, such as sm_90a, compiles code that is written for those chips,
// so it gains no target. A command with link-time optimisation, or one that cannot be read, stays as it is.
#pragma once

#include <optional>
#include <string>

#include "base/text.h"
#include "model/arch.h"

namespace gpuwheel::fixes {

// Both return the targets that they added or dropped, in words, or nothing when `argv` is unchanged.
// `inherited` are flags that nvcc gets besides. Where `source` has a branch for a range of architectures that
// holds the project's target and ends below the new GPU, the new machine code is made from that branch.
std::optional<std::string> add_archs(Strings& argv, const Strings& inherited, const Archs& wanted,
                                     std::string_view source);
// Leaves a command that serves none of `wanted`: its file is meant for other GPUs.
std::optional<std::string> drop_archs(Strings& argv, const Strings& inherited, const Archs& wanted);
bool serves_any(const Strings& argv, const Archs& wanted);

}  // namespace gpuwheel::fixes
