#pragma once

#include <string>
#include <string_view>

namespace gpuwheel {

std::string to_base64(std::string_view bytes);
// Decoding ends at the first character that is not in the alphabet.
std::string decode_base64url(std::string_view text);

}  // namespace gpuwheel
