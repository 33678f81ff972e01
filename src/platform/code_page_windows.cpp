#include "base/unicode.h"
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
  return utf16_to_utf8({reinterpret_cast<const char*>(text.data()), count * sizeof(wchar_t)});
}

}  // namespace gpuwheel
