#include <algorithm>
#include <array>

#include "base/error.h"
#include "platform/disk_full.h"
#include "platform/files.h"
#include "platform/win32.h"

namespace gpuwheel {
namespace {

constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

[[noreturn]] void file_failed(std::string_view action, const Path& path, DWORD code = GetLastError()) {
  const Error error(fmt::format("cannot {} `{}`", action, path), win32::error_text(code));
  if (code != ERROR_DISK_FULL && code != ERROR_HANDLE_DISK_FULL) throw Error(error);
  throw disk_full(error, path);
}

// Virus scanners and the indexer open each new file for a moment; this outwaits them for about 2.5 s.
template <typename Call>
void retry_while_held(std::string_view action, const Path& path, Call call) {
  for (DWORD pause = 5; !call(); pause *= 2) {
    const DWORD code = GetLastError();
    const bool held = code == ERROR_SHARING_VIOLATION || code == ERROR_ACCESS_DENIED ||
                      code == ERROR_DIR_NOT_EMPTY || code == ERROR_USER_MAPPED_FILE;
    if (!held || pause > 2000) file_failed(action, path, code);
    Sleep(pause);
  }
}

HANDLE as_handle(std::intptr_t handle) {
  return reinterpret_cast<HANDLE>(handle);  // NOLINT(performance-no-int-to-ptr)
}

DWORD capped(std::size_t size) {
  return static_cast<DWORD>(std::min<std::size_t>(size, 1U << 30));
}

OVERLAPPED at_offset(std::uint64_t offset) {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return position;
}

std::size_t read_some(HANDLE handle, const Path& path, std::span<char> buffer, OVERLAPPED* position) {
  DWORD count = 0;
  if (!ReadFile(handle, buffer.data(), capped(buffer.size()), &count, position) &&
      GetLastError() != ERROR_HANDLE_EOF && GetLastError() != ERROR_BROKEN_PIPE)
    file_failed("read", path);
  return count;
}

template <typename Info>
FileStatus status_from(const Info& info) {
  constexpr std::int64_t ticks_to_1970 = 116'444'736'000'000'000;
  const auto ticks = static_cast<std::int64_t>(std::uint64_t{info.ftLastWriteTime.dwHighDateTime} << 32 |
                                               info.ftLastWriteTime.dwLowDateTime);
  const bool folder = (info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
  return {folder ? FileStatus::Kind::folder : FileStatus::Kind::file,
          std::uint64_t{info.nFileSizeHigh} << 32 | info.nFileSizeLow, (ticks - ticks_to_1970) * 100};
}

// OneDrive's placeholders are reparse points too, but stand for themselves.
bool is_link(const std::wstring& name) {
  WIN32_FIND_DATAW data{};
  HANDLE search = FindFirstFileW(name.c_str(), &data);
  if (search == INVALID_HANDLE_VALUE) return false;
  FindClose(search);
  return IsReparseTagNameSurrogate(data.dwReserved0) != 0;
}

}  // namespace

File::File(const Path& path, Mode mode) : path_(path) {
  constexpr std::array<DWORD, 4> access{GENERIC_READ, GENERIC_READ | GENERIC_WRITE,
                                        FILE_APPEND_DATA | SYNCHRONIZE, GENERIC_READ | GENERIC_WRITE};
  constexpr std::array<DWORD, 4> creation{OPEN_EXISTING, CREATE_ALWAYS, OPEN_ALWAYS, OPEN_ALWAYS};
  const auto index = static_cast<std::size_t>(mode);
  retry_while_held(mode == Mode::read ? "read" : "write", path, [&] {
    handle_ = reinterpret_cast<std::intptr_t>(CreateFileW(win32::long_path(path).c_str(), access[index],
                                                          share_all, nullptr, creation[index],
                                                          FILE_ATTRIBUTE_NORMAL, nullptr));
    return handle_ != -1;
  });
}

File File::standard_input() {
  File file;
  file.path_ = "standard input";
  HANDLE copy = INVALID_HANDLE_VALUE;
  DuplicateHandle(GetCurrentProcess(), GetStdHandle(STD_INPUT_HANDLE), GetCurrentProcess(), &copy, 0, FALSE,
                  DUPLICATE_SAME_ACCESS);
  file.handle_ = reinterpret_cast<std::intptr_t>(copy);
  return file;
}

std::uint64_t File::size() const {
  LARGE_INTEGER size{};
  if (!GetFileSizeEx(as_handle(handle_), &size)) file_failed("examine", path_);
  return size.QuadPart;
}

std::size_t File::read(std::span<char> buffer) {
  return read_some(as_handle(handle_), path_, buffer, nullptr);
}

std::size_t File::read_at(std::uint64_t offset, std::span<char> buffer) const {
  std::size_t done = 0;
  while (done < buffer.size()) {
    OVERLAPPED position = at_offset(offset + done);
    const std::size_t count = read_some(as_handle(handle_), path_, buffer.subspan(done), &position);
    if (count == 0) break;
    done += count;
  }
  return done;
}

void File::write(std::string_view bytes) {
  for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count))
    if (!WriteFile(as_handle(handle_), bytes.data(), capped(bytes.size()), &count, nullptr))
      file_failed("write", path_);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): on Linux it writes
std::uint64_t File::write_from(const File& /*from*/, std::uint64_t /*offset*/, std::uint64_t /*length*/) {
  return 0;
}

void File::seek(std::uint64_t offset) {
  LARGE_INTEGER position{};
  position.QuadPart = static_cast<LONGLONG>(offset);
  if (!SetFilePointerEx(as_handle(handle_), position, nullptr, FILE_BEGIN)) file_failed("seek in", path_);
}

void File::sync() {
  if (!FlushFileBuffers(as_handle(handle_))) file_failed("write", path_);
}

bool File::try_lock() {
  // Windows locks are mandatory, so take a byte that no reader wants.
  OVERLAPPED position = at_offset(std::uint64_t{1} << 62);
  if (LockFileEx(as_handle(handle_), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &position))
    return true;
  if (GetLastError() != ERROR_LOCK_VIOLATION) file_failed("lock", path_);
  return false;
}

void File::keep_lock_until_children_end() const {
  // Nothing to do: Windows ends the job objects of a killed process as it closes the process's handles.
}

void File::close() noexcept {
  if (handle_ != -1) CloseHandle(as_handle(std::exchange(handle_, -1)));
}

FileStatus status_of(const Path& path, bool follow_links) {
  const std::wstring name = win32::long_path(path);
  WIN32_FILE_ATTRIBUTE_DATA data{};
  if (path.empty() || !GetFileAttributesExW(name.c_str(), GetFileExInfoStandard, &data)) return {};
  if ((data.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) == 0 || !is_link(name)) return status_from(data);
  if (!follow_links) return {FileStatus::Kind::link};
  const win32::Handle target(
      CreateFileW(name.c_str(), 0, share_all, nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
  BY_HANDLE_FILE_INFORMATION info{};
  return GetFileInformationByHandle(target.get(), &info) ? status_from(info) : FileStatus{};
}

bool is_executable(const Path& path) {
  return includes({".exe", ".bat", ".cmd", ".com"}, lower(path.extension().string())) && is_file(path);
}

// Windows goes by the extension.
void make_executable(const Path& /*path*/) {}

std::vector<Path> list_folder(const Path& folder) {
  std::vector<Path> entries;
  WIN32_FIND_DATAW data{};
  HANDLE search = FindFirstFileW((win32::long_path(folder / "") + L"*").c_str(), &data);
  if (search == INVALID_HANDLE_VALUE) return entries;
  do {
    const std::wstring_view name = data.cFileName;
    if (name != L"." && name != L"..") entries.push_back(folder / name);
  } while (FindNextFileW(search, &data));
  FindClose(search);
  std::ranges::sort(entries, {}, [](const Path& path) -> const std::wstring& { return path.native(); });
  return entries;
}

void create_folder(const Path& folder) {
  if (folder.empty() || is_folder(folder)) return;
  if (folder.parent_path() != folder) create_folder(folder.parent_path());
  if (!CreateDirectoryW(win32::long_path(folder).c_str(), nullptr)) {
    const DWORD code = GetLastError();
    if (!is_folder(folder)) file_failed("create the folder", folder, code);
  }
}

void link_folder(const Path& folder, const Path& alias) {
  create_folder(alias);
  for (const Path& entry : list_folder(folder)) {
    const std::wstring from = win32::long_path(entry);
    const std::wstring to = win32::long_path(alias / entry.filename());
    if (is_folder(entry))
      link_folder(entry, alias / entry.filename());
    else if (!CreateHardLinkW(to.c_str(), from.c_str(), nullptr) &&
             !CopyFileW(from.c_str(), to.c_str(), TRUE))
      file_failed("copy", entry);
  }
}

bool can_make_links() {
  return false;
}

bool colons_are_special() {
  return true;
}

void replace_file(const Path& from, const Path& to) {
  const std::wstring source = win32::long_path(from);
  const std::wstring target = win32::long_path(to);
  retry_while_held("write", to,
                   [&] { return MoveFileExW(source.c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING); });
}

void remove_tree(const Path& path) {
  const FileStatus::Kind kind = status_of(path, false).kind;
  if (kind == FileStatus::Kind::missing) return;
  if (kind == FileStatus::Kind::folder)
    for (const Path& entry : list_folder(path)) remove_tree(entry);
  const std::wstring name = win32::long_path(path);
  const DWORD attributes = GetFileAttributesW(name.c_str());
  if ((attributes & FILE_ATTRIBUTE_READONLY) != 0) SetFileAttributesW(name.c_str(), FILE_ATTRIBUTE_NORMAL);
  const auto remove = (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? RemoveDirectoryW : DeleteFileW;
  retry_while_held("remove", path,
                   [&] { return remove(name.c_str()) || GetLastError() == ERROR_FILE_NOT_FOUND; });
}

}  // namespace gpuwheel
