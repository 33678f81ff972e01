#include "platform/stamp.h"
#include "platform/win32.h"

namespace gpuwheel {

std::optional<FileStamp> stamp_of(const std::string& path) {
  if (path.empty()) return std::nullopt;
  // cl prints in its own code page, and Microsoft's Path throws at bytes that are not UTF-8.
  // Without FILE_FLAG_BACKUP_SEMANTICS a folder does not open.
  const win32::Handle file(CreateFileW(win32::long_path(win32::widen(path)).c_str(), FILE_READ_ATTRIBUTES,
                                       FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                       OPEN_EXISTING, 0, nullptr));
  BY_HANDLE_FILE_INFORMATION info{};
  FILE_BASIC_INFO times{};
  if (!GetFileInformationByHandle(file.get(), &info) ||
      (info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ||
      !GetFileInformationByHandleEx(file.get(), FileBasicInfo, &times, sizeof times))
    return std::nullopt;
  // FAT keeps no time of change.
  return FileStamp{
      info.dwVolumeSerialNumber, std::uint64_t{info.nFileIndexHigh} << 32 | info.nFileIndexLow,
      std::uint64_t{info.nFileSizeHigh} << 32 | info.nFileSizeLow,
      win32::unix_nanoseconds(times.LastWriteTime),
      win32::unix_nanoseconds(times.ChangeTime.QuadPart != 0 ? times.ChangeTime : times.LastWriteTime)};
}

}  // namespace gpuwheel
