// Files and folders that appear whole or not at all. Each is locked while it is in use, so that the next
// process in the same place can clear what a killed one left.
#pragma once

#include <string_view>

#include "platform/files.h"

namespace gpuwheel {

// Written beside its destination under a hidden name. Without commit() it is removed.
class StagedFile {
 public:
  explicit StagedFile(Path destination);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  File& file() { return file_; }
  void write(std::string_view bytes) { file_.write(bytes); }
  void commit();

 private:
  Path destination_;
  File file_;
};

// Both create missing folders, and go through a StagedFile.
void write_file(const Path& path, std::string_view bytes);
void copy_whole_file(const Path& from, const Path& to);

// A new folder that is removed with all in it.
class TemporaryFolder {
 public:
  TemporaryFolder();  // among the system's temporary files
  explicit TemporaryFolder(const Path& parent);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return path_; }

 private:
  File lock_;
  Path path_;
};

// Removes the staged files that killed processes left, in `folder` and all below it.
void clear_abandoned_below(const Path& folder);

// For clean-up, where a failure must not hide the result.
void remove_quietly(const Path& path) noexcept;

}  // namespace gpuwheel
