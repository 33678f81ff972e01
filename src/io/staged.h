// io/ reads and writes files, archives and the web in the same way on every system, on top of platform/.
// This file has the files and folders that appear whole or not at all.
//
//   text_file.h             whole files, and text in any encoding that people save
//   zip_reader.h, archive.h wheels, and all other archives
//   web.h, simple_index.h   downloads with retries, and the pages of a package index
//   report.h                all that the user reads
//   knowledge.h             the data files, with the user's own laid over them
//
// Invariants:
// - A file appears under its final name only when it is whole. A staged file or a temporary folder is locked
//   while in use, so that the next process in the same place can clear what a killed process left.
// - No member of an archive is written outside the folder that the archive is unpacked into.
// - A password or an `authorization` header goes only to the origin that it was given for.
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
