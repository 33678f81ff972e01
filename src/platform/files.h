// Files, locks and the folder operations that differ between systems. Failures throw Error.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"

namespace gpuwheel {

class File {
 public:
  // `update` opens for reading and writing, and creates a missing file; `create` also empties it.
  enum class Mode { read, create, append, update };

  explicit File(const Path& path, Mode mode = Mode::read);
  static File standard_input();
  File(File&& other) noexcept : path_(std::move(other.path_)), handle_(std::exchange(other.handle_, -1)) {}
  File& operator=(File&&) = delete;
  ~File() { close(); }

  const Path& path() const { return path_; }
  std::uint64_t size() const;
  // Returns 0 at the end.
  std::size_t read(std::span<char> buffer);
  // Short only at the end. Safe from several threads; do not mix with read().
  std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const;
  void write(std::string_view bytes);
  // Writes bytes of `from` without reading them into this process. Returns how many it wrote, which may be
  // none: not every system and file system can do this.
  std::uint64_t write_from(const File& from, std::uint64_t offset, std::uint64_t length);
  void seek(std::uint64_t offset);
  void sync();
  // Exclusive, between processes, until the file is closed or its process dies.
  bool try_lock();
  // Should this process be killed, the lock lasts until the programs that it started have been ended too.
  void keep_lock_until_children_end() const;
  void close() noexcept;

 private:
  File() = default;

  Path path_;
  std::intptr_t handle_ = -1;
};

struct FileStatus {
  enum class Kind { missing, file, folder, link, other };
  Kind kind = Kind::missing;
  std::uint64_t size = 0;
  std::int64_t modified = 0;  // nanoseconds since 1970
};

// Never throws: what cannot be examined is missing.
FileStatus status_of(const Path& path, bool follow_links = true);
inline bool is_file(const Path& path) {
  return status_of(path).kind == FileStatus::Kind::file;
}
inline bool is_folder(const Path& path) {
  return status_of(path).kind == FileStatus::Kind::folder;
}
bool is_executable(const Path& path);
void make_executable(const Path& path);

// `path` relative to `folder`, with forward slashes, if it lies inside once links are resolved.
std::optional<std::string> name_inside(const Path& path, const Path& folder);
// For messages: relative if it lies inside the working folder.
Path from_working_folder(const Path& file);
// The entries of a folder, sorted; none when it cannot be read.
std::vector<Path> list_folder(const Path& folder);
// With its parents.
void create_folder(const Path& folder);
// Makes `alias` show the files of `folder`. Windows lets few users make links to folders, so there it gets a
// hard link, or else a copy, of each file.
void link_folder(const Path& folder, const Path& alias);
// Whether any user may make symbolic links. On Windows few may, so copies take their place.
bool can_make_links();
// Whether a colon anywhere in a name would reach a drive or a stream, and not a file of that name.
bool colons_are_special();
// Renames in one step, over an existing file.
void replace_file(const Path& from, const Path& to);
// A file, or a folder and all in it, read-only files too. Links are removed, not followed.
void remove_tree(const Path& path);

}  // namespace gpuwheel
