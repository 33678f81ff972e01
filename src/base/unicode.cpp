#include "base/unicode.h"

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace gpuwheel {
namespace {

// Huge logs pass through here, and are mostly ASCII, which is checked eight bytes at a time.
std::uint64_t word_at(std::string_view bytes, std::size_t at) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data() + at, sizeof word);
  return word;
}

}  // namespace

std::optional<char32_t> take_utf8(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const auto more = static_cast<std::size_t>(std::countl_one(lead) - 1);
  if (more == 0 || more > 3 || more > text.size()) return std::nullopt;
  char32_t code = lead & (0x3fU >> more);
  for (const unsigned char byte : text.substr(0, more)) {
    if ((byte & 0xc0) != 0x80) return std::nullopt;
    code = code << 6 | (byte & 0x3fU);
  }
  constexpr std::array<char32_t, 4> least{0, 0x80, 0x800, 0x10000};
  if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return std::nullopt;
  text.remove_prefix(more);
  return code;
}

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int more = 1 + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>(0xff80U >> more | code >> 6 * more);
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (text.size() >= 8 && (word_at(text, 0) & 0x8080808080808080U) == 0)
      text.remove_prefix(8);
    else if (!take_utf8(text))
      return false;
  }
  return true;
}

std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  const std::uint64_t beyond_ascii = big_endian ? 0x80ff80ff80ff80ffU : 0xff80ff80ff80ff80U;
  std::string text;
  text.reserve(bytes.size() / 2);
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    std::size_t end = at;
    while (end + 8 <= bytes.size() && (word_at(bytes, end) & beyond_ascii) == 0) end += 8;
    if (end > at) {
      const std::size_t count = (end - at) / 2;
      text.resize(text.size() + count);
      char* const out = text.data() + text.size() - count;
      const char* const in = bytes.data() + at + (big_endian ? 1 : 0);
      for (std::size_t i = 0; i < count; ++i) out[i] = in[2 * i];
      at = end - 2;
      continue;
    }
    char32_t code = unit(at);
    if ((code & 0xfc00) == 0xd800 && at + 3 < bytes.size() && (unit(at + 2) & 0xfc00) == 0xdc00) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    } else if ((code & 0xf800) == 0xd800) {
      code = 0xfffd;
    }
    append_utf8(text, code);
  }
  return text;
}

}  // namespace gpuwheel
