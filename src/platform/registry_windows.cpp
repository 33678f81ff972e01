#include <array>

#include "platform/registry.h"
#include "platform/win32.h"

namespace gpuwheel {

std::string machine_setting(std::string_view key, std::string_view name) {
  const auto read = [&](DWORD type, void* data, DWORD size) {
    return RegGetValueW(HKEY_LOCAL_MACHINE, win32::widen(key).c_str(), win32::widen(name).c_str(), type,
                        nullptr, data, &size) == ERROR_SUCCESS;
  };
  if (DWORD number = 0; read(RRF_RT_REG_DWORD, &number, sizeof number)) return std::to_string(number);
  std::array<wchar_t, 1024> text{};
  return read(RRF_RT_REG_SZ, text.data(), sizeof text) ? win32::narrow(text.data()) : "";
}

Path short_spelling(const Path& path) {
  std::wstring spelling(GetShortPathNameW(path.c_str(), nullptr, 0), L'\0');
  spelling.resize(GetShortPathNameW(path.c_str(), spelling.data(), static_cast<DWORD>(spelling.size())));
  return spelling.empty() ? path : Path(spelling);
}

}  // namespace gpuwheel
