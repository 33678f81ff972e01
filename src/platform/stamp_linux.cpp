#include <sys/stat.h>

#include "platform/file_lookup.h"

namespace gpuwheel {
namespace {

std::optional<FileStamp> stamp_of_kind(const std::string& path, mode_t kind) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0 || (info.st_mode & S_IFMT) != kind) return std::nullopt;
  const auto nanoseconds = [](const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; };
  return FileStamp{info.st_dev, info.st_ino, static_cast<std::uint64_t>(info.st_size),
                   nanoseconds(info.st_mtim), nanoseconds(info.st_ctim)};
}

}  // namespace

std::optional<FileStamp> stamp_of(const std::string& path) {
  return stamp_of_kind(path, S_IFREG);
}

std::optional<FileStamp> folder_stamp(const std::string& path) {
  return stamp_of_kind(path, S_IFDIR);
}

bool has_other_links(const std::string& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 && info.st_nlink > 1;
}

}  // namespace gpuwheel
