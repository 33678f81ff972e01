// Converts other encodings to UTF-8 with the system's own tables.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpuwheel {

// UTF-8 from text in a Windows code page, such as 936. Nothing when the bytes are not valid in it, or when
// the system does not know it.
std::optional<std::string> from_code_page(std::string_view bytes, int code_page);
// Unpaired surrogates become U+FFFD, and an odd last byte is dropped.
std::string utf16_to_utf8(std::string_view bytes, bool big_endian = false);

}  // namespace gpuwheel
