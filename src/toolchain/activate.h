// Turns a choice into the variables that setuptools, torch and CMake read.
#pragma once

#include "toolchain/choice.h"

namespace gpuwheel::toolchain {

// `choice` is complete and installed.
Toolchain activate(Os os, const Choice& choice, const Variables& variables);

}  // namespace gpuwheel::toolchain
