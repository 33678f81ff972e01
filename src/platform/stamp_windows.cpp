#include "platform/file_lookup.h"
#include "platform/win32.h"

namespace gpuwheel {
namespace {

win32::Handle open_for_stamp(const std::string& path, bool of_folder) {
  // cl prints in its own code page, and Microsoft's Path throws at bytes that are not UTF-8.
  // Without FILE_FLAG_BACKUP_SEMANTICS a folder does not open.
  return win32::Handle(CreateFileW(win32::long_path(win32::widen(path)).c_str(), FILE_READ_ATTRIBUTES,
                                   FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                   OPEN_EXISTING, of_folder ? FILE_FLAG_BACKUP_SEMANTICS : 0, nullptr));
}

std::optional<FileStamp> stamp_by_handle(const std::string& path, bool of_folder) {
  if (path.empty()) return std::nullopt;
  const win32::Handle file = open_for_stamp(path, of_folder);
  BY_HANDLE_FILE_INFORMATION info{};
  FILE_BASIC_INFO times{};
  if (!GetFileInformationByHandle(file.get(), &info) ||
      ((info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) != of_folder ||
      !GetFileInformationByHandleEx(file.get(), FileBasicInfo, &times, sizeof times))
    return std::nullopt;
  // FAT keeps no time of change.
  return FileStamp{
      info.dwVolumeSerialNumber, std::uint64_t{info.nFileIndexHigh} << 32 | info.nFileIndexLow,
      std::uint64_t{info.nFileSizeHigh} << 32 | info.nFileSizeLow,
      win32::unix_nanoseconds(times.LastWriteTime),
      win32::unix_nanoseconds(times.ChangeTime.QuadPart != 0 ? times.ChangeTime : times.LastWriteTime)};
}

}  // namespace

std::optional<FileStamp> stamp_of(const std::string& path) {
  return stamp_by_handle(path, false);
}

std::optional<FileStamp> folder_stamp(const std::string& path) {
  return stamp_by_handle(path, true);
}

bool has_other_links(const std::string& path) {
  BY_HANDLE_FILE_INFORMATION info{};
  return GetFileInformationByHandle(open_for_stamp(path, false).get(), &info) && info.nNumberOfLinks > 1;
}

}  // namespace gpuwheel
