// Which environment variables reach a build, its log and its fingerprint.
#pragma once

#include "build/job.h"

namespace gpuwheel::build {

// Those of this process that the project's code may see. Notes each credential that the project asks for.
Variables build_variables(Job& job);
// The same for the load check and the test, which get the credentials of `env` and none of its switches.
Variables test_variables(Job& job);

// `NAME=value` for each variable that differs from `before`, with values of unknown meaning masked.
Strings changed_variables(const Variables& before, const Variables& after);

// `NAME=value` for each inherited variable that can change the wheel: those that compilers and build tools
// read, and those that the build scripts mention.
Strings influential_variables(const Job& job);
Strings influential_variables(const Variables& variables, std::string_view build_scripts);

}  // namespace gpuwheel::build
