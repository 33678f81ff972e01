// UTF-8 and the properties of code points, through utf8proc. platform/code_page.h converts other encodings.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace gpuwheel {

constexpr char32_t replacement_character = 0xfffd;

// Takes one code point off non-empty `text`. On invalid UTF-8 it takes one byte and returns nothing.
std::optional<char32_t> take_utf8(std::string_view& text);
// A number that is no code point, such as half a surrogate pair, becomes U+FFFD.
void append_utf8(std::string& text, char32_t code);
bool is_utf8(std::string_view text);

// The columns that a terminal gives the character: 0 for a combining accent, and 2 for Chinese or an emoji.
std::size_t display_width(char32_t code);
// Whether the character commands a terminal, or changes the direction of the text that follows.
bool is_control(char32_t code);

}  // namespace gpuwheel
