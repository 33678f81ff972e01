#pragma once

#include <string>

namespace gpuwheel {

// This machine's name; empty when it has none.
std::string host_name();

}  // namespace gpuwheel
