// Looks at the thousands of paths that one compile read, or must not find.
//
// Windows takes long to open a file, and under Wine longer still to miss one. There each folder is listed
// once, and the listing answers for every absent name. A FileLookup may therefore overlook a file that is
// made while it lives: make a new one for each question about the present.
#pragma once

#include <memory>

#include "platform/files.h"
#include "platform/stamp.h"

namespace gpuwheel {

// The stamp of the folder that `path` leads to; nothing when it leads to none.
std::optional<FileStamp> folder_stamp(const std::string& path);
// Whether the file has another hard link. MinGW's std::filesystem counts one link for every file.
bool has_other_links(const std::string& path);

class FileLookup {
 public:
  FileLookup();
  FileLookup(const FileLookup&) = delete;
  FileLookup& operator=(const FileLookup&) = delete;
  ~FileLookup();

  // As stamp_of() and is_folder().
  std::optional<FileStamp> stamp(const std::string& path);
  bool has_folder(const std::string& path);
  // As status_of(path, false).kind.
  FileStatus::Kind kind(const std::string& path);

 private:
  struct Listings;
  std::unique_ptr<Listings> listings_;
};

}  // namespace gpuwheel
