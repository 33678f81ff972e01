// Shared by the Windows files of platform/. Nothing else includes windows.h.
#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuwheel::win32 {

std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);
// Absolute and in the `\\?\` form, which has no limit of 260 characters.
std::wstring long_path(const Path& path);
// A file's time as nanoseconds since 1970.
std::int64_t unix_nanoseconds(LARGE_INTEGER time);
std::string error_text(DWORD code = GetLastError());

struct HandleCloser {
  void operator()(HANDLE handle) const {
    if (handle != INVALID_HANDLE_VALUE) CloseHandle(handle);
  }
};
using Handle = std::unique_ptr<void, HandleCloser>;

}  // namespace gpuwheel::win32
