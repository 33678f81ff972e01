#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpuwheel {

// Takes one code point off non-empty `text`. On invalid UTF-8 it takes one byte and returns nothing.
std::optional<char32_t> take_utf8(std::string_view& text);
void append_utf8(std::string& text, char32_t code);
bool is_utf8(std::string_view text);
// Unpaired surrogates become U+FFFD.
std::string utf16_to_utf8(std::string_view bytes, bool big_endian = false);

}  // namespace gpuwheel
