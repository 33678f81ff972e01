#include <array>

#include "platform/host_name.h"
#include "platform/win32.h"

namespace gpuwheel {

std::string host_name() {
  std::array<wchar_t, MAX_COMPUTERNAME_LENGTH + 1> name{};
  auto size = static_cast<DWORD>(name.size());
  return GetComputerNameW(name.data(), &size) ? win32::narrow({name.data(), size}) : "";
}

}  // namespace gpuwheel
