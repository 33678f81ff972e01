// SHA-256 in hexadecimal.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuwheel {

std::string sha256_hex(std::string_view bytes);
std::string sha256_file(const Path& path);

}  // namespace gpuwheel
