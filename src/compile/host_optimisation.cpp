#include "compile/host_optimisation.h"

#include <algorithm>

#include "compile/options.h"

namespace gpuwheel::compile {

Strings with_optimised_host_code(Strings argv, const Invocation& invocation) {
  if (invocation.family != Family::nvcc || !invocation.compiles ||
      !is_switched_on(invocation.variables, variable_names::source_is_copy))
    return argv;
  const bool has_choice = std::ranges::any_of(invocation.flags, [](const std::string& flag) {
    return matches_any(flag,
                       "-O -O? -O=* -Ob? -Ofast --optimize* -g -G --debug --device-debug -RTC* -MDd -MTd");
  });
  if (!has_choice) argv.insert(argv.begin() + 1, "-O2");
  return argv;
}

}  // namespace gpuwheel::compile
