#pragma once

#include <string_view>

namespace gpuwheel {

std::string_view program_version();

}  // namespace gpuwheel
