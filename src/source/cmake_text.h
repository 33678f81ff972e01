// The commands of a CMake file, without running it.
#pragma once

#include <string_view>
#include <vector>

#include "base/text.h"

namespace gpuwheel::source {

struct CmakeCommand {
  std::string name;  // in lower case
  Strings words;     // without their quotes; inner parentheses are dropped
};

// Takes any text; what is not a command is passed over.
std::vector<CmakeCommand> cmake_commands(std::string_view text);

}  // namespace gpuwheel::source
