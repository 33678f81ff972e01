#include <algorithm>
#include <unordered_map>
#include <vector>

#include "platform/file_lookup.h"
#include "platform/files.h"
#include "platform/win32.h"
// After windows.h.
#include <winternl.h>

namespace gpuwheel {
namespace {

struct ListedFile {
  std::wstring name;
  std::uint64_t id = 0;
  bool is_folder = false;
  bool must_open = false;  // a link, or one of several names that differ only in case
};

struct FolderListing {
  bool is_complete = false;  // also for a folder that does not exist
  std::wstring native_path;  // in the kernel's spelling, with a final backslash
  std::uint64_t volume = 0;
  std::unordered_map<std::string, ListedFile> files;  // by name in lower case
};

void add_listed_files(const std::vector<std::uint64_t>& buffer, FolderListing& listing) {
  for (const auto* at = reinterpret_cast<const char*>(buffer.data());;) {
    const auto* entry = reinterpret_cast<const FILE_ID_BOTH_DIR_INFO*>(at);
    ListedFile file{{static_cast<const wchar_t*>(entry->FileName), entry->FileNameLength / sizeof(wchar_t)},
                    static_cast<std::uint64_t>(entry->FileId.QuadPart),
                    (entry->FileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0,
                    (entry->FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0};
    // Some network and virtual file systems give no id in a listing.
    if (file.id == 0 || file.id == UINT64_MAX) file.must_open = true;
    const std::string key = lower(win32::narrow(file.name));
    if (const auto [known, is_new] = listing.files.try_emplace(key, std::move(file)); !is_new)
      known->second.must_open = true;
    if (entry->NextEntryOffset == 0) return;
    at += entry->NextEntryOffset;
  }
}

FolderListing read_listing(const std::wstring& path) {
  FolderListing listing{.native_path = LR"(\??\)" + path.substr(4)};
  const win32::Handle folder(CreateFileW(path.c_str(), FILE_LIST_DIRECTORY | FILE_READ_ATTRIBUTES,
                                         FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                         OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
  const DWORD failure = GetLastError();
  BY_HANDLE_FILE_INFORMATION info{};
  if (!GetFileInformationByHandle(folder.get(), &info)) {
    listing.is_complete = failure == ERROR_FILE_NOT_FOUND || failure == ERROR_PATH_NOT_FOUND;
    return listing;
  }
  listing.volume = info.dwVolumeSerialNumber;
  std::vector<std::uint64_t> buffer(8192);  // 64 KiB is the most that a network share returns
  while (GetFileInformationByHandleEx(folder.get(), FileIdBothDirectoryInfo, buffer.data(),
                                      static_cast<DWORD>(buffer.size() * sizeof(std::uint64_t))))
    add_listed_files(buffer, listing);
  listing.is_complete = GetLastError() == ERROR_NO_MORE_FILES;
  return listing;
}

// FILE_NETWORK_OPEN_INFORMATION, which the Windows SDK declares only for drivers.
struct FullAttributes {
  LARGE_INTEGER created, accessed, modified, changed, allocated, size;
  ULONG attributes;
};

// The times in a listing will not do: NTFS updates them only beside the hard link that a write went through.
std::optional<FileStamp> stamp_without_opening(const FolderListing& folder, const ListedFile& file) {
  using Query = NTSTATUS(NTAPI*)(OBJECT_ATTRIBUTES*, FullAttributes*);
  static const auto query = reinterpret_cast<Query>(
      reinterpret_cast<void (*)()>(GetProcAddress(GetModuleHandleW(L"ntdll"), "NtQueryFullAttributesFile")));
  std::wstring path = folder.native_path + file.name;
  const auto bytes = static_cast<USHORT>(path.size() * sizeof(wchar_t));
  UNICODE_STRING name{bytes, bytes, path.data()};
  OBJECT_ATTRIBUTES object{.Length = sizeof object, .ObjectName = &name, .Attributes = OBJ_CASE_INSENSITIVE};
  FullAttributes found{};
  if (query(&object, &found) < 0) return std::nullopt;
  return FileStamp{folder.volume, file.id, static_cast<std::uint64_t>(found.size.QuadPart),
                   win32::unix_nanoseconds(found.modified),
                   win32::unix_nanoseconds(found.changed.QuadPart != 0 ? found.changed : found.modified)};
}

// Windows finds other names in ways that a listing does not show: by the case rules of other scripts, as 8.3
// names or streams, or without their final dots and spaces.
bool is_plain_name(std::string_view name) {
  return !name.empty() && is_ascii(name) && name.find_first_of("~:") == std::string_view::npos &&
         !name.ends_with('.') && !name.ends_with(' ');
}

}  // namespace

struct FileLookup::Listings {
  struct Found {
    const FolderListing* folder = nullptr;  // null when the listing cannot answer
    const ListedFile* file = nullptr;       // null when there is none
  };

  Found find(const std::string& path) {
    const std::size_t name_start = path.find_last_of("/\\") + 1;
    const std::string name = lower(std::string_view(path).substr(name_start));
    if (!is_plain_name(name)) return {};
    const FolderListing*& folder = by_spelling[path.substr(0, name_start)];
    if (folder == nullptr) {
      const std::wstring full =
          win32::long_path(win32::widen(name_start == 0 ? "./" : path.substr(0, name_start)));
      const auto [known, is_new] = by_full_path.try_emplace(full);
      if (is_new) known->second = read_listing(full);
      folder = &known->second;
    }
    if (!folder->is_complete) return {};
    const auto file = folder->files.find(name);
    if (file == folder->files.end()) return {folder};
    return file->second.must_open ? Found{} : Found{folder, &file->second};
  }

  std::unordered_map<std::wstring, FolderListing> by_full_path;
  std::unordered_map<std::string, const FolderListing*> by_spelling;
};

FileLookup::FileLookup() : listings_(std::make_unique<Listings>()) {}
FileLookup::~FileLookup() = default;

std::optional<FileStamp> FileLookup::stamp(const std::string& path) {
  const auto [folder, file] = listings_->find(path);
  if (folder == nullptr) return stamp_of(path);
  if (file == nullptr || file->is_folder) return std::nullopt;
  const std::optional<FileStamp> stamp = stamp_without_opening(*folder, *file);
  return stamp ? stamp : stamp_of(path);
}

bool FileLookup::has_folder(const std::string& path) {
  const auto [folder, file] = listings_->find(path);
  return folder == nullptr ? is_folder(path) : file != nullptr && file->is_folder;
}

FileStatus::Kind FileLookup::kind(const std::string& path) {
  const auto [folder, file] = listings_->find(path);
  if (folder == nullptr) return status_of(path, false).kind;
  if (file == nullptr) return FileStatus::Kind::missing;
  return file->is_folder ? FileStatus::Kind::folder : FileStatus::Kind::file;
}

}  // namespace gpuwheel
