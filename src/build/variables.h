// Which environment variables reach a build, its log and its fingerprint.
#pragma once

#include <string>
#include <string_view>

#include "platform/variables.h"

namespace gpuwheel::build {

// Those of this process, without the credentials that only publishing needs.
Variables build_variables();

// `NAME=value` for each variable that differs from `before`, with secrets masked.
Strings changed_variables(const Variables& before, const Variables& after);

// `NAME=value` for each variable that can change the wheel: those that compilers and build tools read, and
// those that `build_scripts` mention.
Strings influential_variables(const Variables& variables, std::string_view build_scripts);

}  // namespace gpuwheel::build
