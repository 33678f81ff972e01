#include <algorithm>
#include <array>

#include "platform/win32.h"

namespace gpuwheel::win32 {

std::wstring widen(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const auto size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string narrow(std::wstring_view text) {
  std::string bytes(text.size() * 3, '\0');
  bytes.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()), bytes.data(),
                                   static_cast<int>(bytes.size()), nullptr, nullptr));
  return bytes;
}

std::wstring long_path(const Path& path) {
  if (path.native().starts_with(LR"(\\?\)")) return path.native();
  std::wstring full(GetFullPathNameW(path.c_str(), 0, nullptr, nullptr), L'\0');
  full.resize(GetFullPathNameW(path.c_str(), static_cast<DWORD>(full.size()), full.data(), nullptr));
  if (full.starts_with(LR"(\\.\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

std::int64_t unix_nanoseconds(LARGE_INTEGER time) {
  constexpr std::int64_t ticks_to_1970 = 116'444'736'000'000'000;
  return std::max<std::int64_t>(time.QuadPart - ticks_to_1970, 0) * 100;
}

std::string error_text(DWORD code) {
  std::array<wchar_t, 512> buffer{};
  const DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr,
                                      code, 0, buffer.data(), static_cast<DWORD>(buffer.size()), nullptr);
  return std::string(trim(fmt::format("{} (Windows error {})", trim(narrow({buffer.data(), length})), code)));
}

}  // namespace gpuwheel::win32
