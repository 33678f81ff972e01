#pragma once

#include <string_view>

namespace gpuwheel {

std::string_view program_version();
// `git+https://HOST/PATH@COMMIT` of the clone that this was built in; empty when that is not known.
std::string_view program_origin();

}  // namespace gpuwheel
