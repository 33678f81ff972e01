// One file per command: arguments in, one call, text or JSON out.
#pragma once

#include "cli/command.h"

namespace gpuwheel::cli {}  // namespace gpuwheel::cli
