// Many indexes leave a wheel's name plain, and say in its folder what it is for: `torch-2.6.0+cu124/`.
#pragma once

#include <string>
#include <string_view>

namespace gpuwheel::pick {

// The folders above a wheel's URL or path that are labels, as one label; empty when there are none. It goes
// up only as far as the first folder that is anything else, and passes the project's own.
std::string folder_label(std::string_view location, std::string_view project);

}  // namespace gpuwheel::pick
