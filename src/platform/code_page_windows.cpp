#include <cstring>

#include "platform/code_page.h"
#include "platform/win32.h"

namespace gpuwheel {

std::optional<std::string> from_code_page(std::string_view bytes, int code_page) {
  if (bytes.empty()) return std::string();
  std::wstring text(bytes.size(), L'\0');
  const int size = static_cast<int>(bytes.size());
  const int count =
      MultiByteToWideChar(code_page, MB_ERR_INVALID_CHARS, bytes.data(), size, text.data(), size);
  if (count == 0) return std::nullopt;
  text.resize(count);
  return win32::narrow(text);
}

std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  std::wstring text(bytes.size() / sizeof(wchar_t), L'\0');
  if (!text.empty()) std::memcpy(text.data(), bytes.data(), text.size() * sizeof(wchar_t));
  if (big_endian)
    for (wchar_t& unit : text) unit = static_cast<wchar_t>(unit << 8 | unit >> 8);
  return win32::narrow(text);
}

}  // namespace gpuwheel
