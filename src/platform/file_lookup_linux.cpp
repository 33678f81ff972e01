#include "platform/file_lookup.h"
#include "platform/files.h"

namespace gpuwheel {

// The kernel remembers present and absent names itself, so listing a folder would only cost time.
struct FileLookup::Listings {};

FileLookup::FileLookup() = default;
FileLookup::~FileLookup() = default;

// NOLINTBEGIN(readability-convert-member-functions-to-static): the Windows file needs the members
std::optional<FileStamp> FileLookup::stamp(const std::string& path) {
  return stamp_of(path);
}

bool FileLookup::has_folder(const std::string& path) {
  return is_folder(path);
}

FileStatus::Kind FileLookup::kind(const std::string& path) {
  return status_of(path, false).kind;
}
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace gpuwheel
