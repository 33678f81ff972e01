#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "platform/disk_full.h"
#include "platform/files.h"
#include "platform/guardian.h"
#include "platform/system.h"

namespace gpuwheel {
namespace {

[[noreturn]] void file_failed(std::string_view action, const Path& path, int code = errno) {
  const Error error(fmt::format("cannot {} `{}`", action, path), std::generic_category().message(code));
  if (code != ENOSPC && code != EDQUOT) throw Error(error);
  throw disk_full(error, path);
}

template <typename Call>
std::size_t transfer(std::string_view action, const Path& path, Call call) {
  for (;;) {
    const ssize_t count = call();
    if (count >= 0) return count;
    if (errno != EINTR) file_failed(action, path);
    check_interrupt();
  }
}

}  // namespace

File::File(const Path& path, Mode mode) : path_(path) {
  constexpr std::array flags{O_RDONLY, O_RDWR | O_CREAT | O_TRUNC, O_WRONLY | O_CREAT | O_APPEND,
                             O_RDWR | O_CREAT};
  handle_ = open(path.c_str(), flags[static_cast<std::size_t>(mode)] | O_CLOEXEC, 0666);
  if (handle_ < 0) file_failed(mode == Mode::read ? "read" : "write", path);
}

File File::standard_input() {
  File file;
  file.path_ = "standard input";
  file.handle_ = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  return file;
}

std::uint64_t File::size() const {
  struct stat info{};
  if (fstat(static_cast<int>(handle_), &info) != 0) file_failed("examine", path_);
  return info.st_size;
}

std::size_t File::read(std::span<char> buffer) {
  return transfer("read", path_,
                  [&] { return ::read(static_cast<int>(handle_), buffer.data(), buffer.size()); });
}

std::size_t File::read_at(std::uint64_t offset, std::span<char> buffer) const {
  std::size_t done = 0;
  while (done < buffer.size()) {
    const std::size_t count = transfer("read", path_, [&] {
      return pread(static_cast<int>(handle_), &buffer[done], buffer.size() - done,
                   static_cast<off_t>(offset + done));
    });
    if (count == 0) break;
    done += count;
  }
  return done;
}

void File::write(std::string_view bytes) {
  while (!bytes.empty())
    bytes.remove_prefix(transfer(
        "write", path_, [&] { return ::write(static_cast<int>(handle_), bytes.data(), bytes.size()); }));
}

// NOLINTNEXTLINE(readability-make-member-function-const): it writes
std::uint64_t File::write_from(const File& from, std::uint64_t offset, std::uint64_t length) {
  constexpr std::uint64_t most_at_once = std::uint64_t{1} << 28;
  auto position = static_cast<off_t>(offset);
  std::uint64_t done = 0;
  while (done < length) {
    check_interrupt();
    const ssize_t count =
        copy_file_range(static_cast<int>(from.handle_), &position, static_cast<int>(handle_), nullptr,
                        std::min(length - done, most_at_once), 0);
    if (count <= 0) break;  // the caller's own write() reports a real fault
    done += count;
  }
  return done;
}

void File::seek(std::uint64_t offset) {
  if (lseek(static_cast<int>(handle_), static_cast<off_t>(offset), SEEK_SET) < 0)
    file_failed("seek in", path_);
}

void File::sync() {
  if (fdatasync(static_cast<int>(handle_)) != 0 && errno != EINVAL) file_failed("write", path_);
}

bool File::try_lock() {
  if (flock(static_cast<int>(handle_), LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK && errno != EINTR) file_failed("lock", path_);
  return false;
}

void File::keep_lock_until_children_end() const {
  Guardian::share_lock(static_cast<int>(handle_));
}

void File::close() noexcept {
  if (handle_ < 0) return;
  Guardian::release_lock(static_cast<int>(handle_));
  ::close(static_cast<int>(std::exchange(handle_, -1)));
}

FileStatus status_of(const Path& path, bool follow_links) {
  struct stat info{};
  if (fstatat(AT_FDCWD, path.c_str(), &info, follow_links ? 0 : AT_SYMLINK_NOFOLLOW) != 0) return {};
  FileStatus status{FileStatus::Kind::other, static_cast<std::uint64_t>(info.st_size),
                    info.st_mtim.tv_sec * 1'000'000'000 + info.st_mtim.tv_nsec};
  if (S_ISREG(info.st_mode)) status.kind = FileStatus::Kind::file;
  if (S_ISDIR(info.st_mode)) status.kind = FileStatus::Kind::folder;
  if (S_ISLNK(info.st_mode)) status.kind = FileStatus::Kind::link;
  return status;
}

bool is_executable(const Path& path) {
  return is_file(path) && access(path.c_str(), X_OK) == 0;
}

void make_executable(const Path& path) {
  if (chmod(path.c_str(), 0755) != 0) file_failed("change the mode of", path);
}

std::vector<Path> list_folder(const Path& folder) {
  std::vector<Path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error))
    entries.push_back(entry->path());
  std::ranges::sort(entries, {}, [](const Path& path) -> const std::string& { return path.native(); });
  return entries;
}

void create_folder(const Path& folder) {
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) file_failed("create the folder", folder, error.value());
}

void link_folder(const Path& folder, const Path& alias) {
  std::filesystem::create_directory_symlink(folder, alias);
}

bool can_make_links() {
  return true;
}

bool colons_are_special() {
  return false;
}

void replace_file(const Path& from, const Path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) file_failed("write", to);
}

void remove_tree(const Path& path) {
  const FileStatus::Kind kind = status_of(path, false).kind;
  if (kind == FileStatus::Kind::missing) return;
  if (kind == FileStatus::Kind::folder) {
    chmod(path.c_str(), 0700);
    for (const Path& entry : list_folder(path)) remove_tree(entry);
  }
  if (std::remove(path.c_str()) != 0 && errno != ENOENT) file_failed("remove", path);
}

}  // namespace gpuwheel
