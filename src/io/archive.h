// tar (plain, gzip, xz, zstd), zip and 7z, through libarchive. Wheels go through the zip layer instead.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/text.h"
#include "base/units.h"

namespace gpuwheel {

struct ArchiveEntry {
  enum class Kind { file, folder, symbolic_link, hard_link, other };
  std::string name;  // as stored
  Kind kind = Kind::file;
  std::string target;  // of a link
  std::uint64_t size = 0;
  bool executable = false;
};

// Fills the buffer from the entry's content, and returns 0 at its end.
using EntryReader = std::function<std::size_t(std::span<char>)>;

// Streams through the archive. A damaged archive is a usage error.
void read_archive(const Path& path,
                  const std::function<void(const ArchiveEntry&, const EntryReader&)>& visit);

// By its name: .7z, .zip or .tar with any compression.
bool is_archive_name(const Path& path);

struct Extraction {
  int strip = 0;      // leading folders to drop from each name
  bool links = true;  // false leaves links out
  std::uint64_t size_limit = 64 * gib;
  std::uint64_t entry_limit = 2'000'000;
  // Gives each entry's name in the folder from its stored name; an empty result leaves the entry out.
  std::function<std::string(const std::string&)> rename{};
};

// The relative path for a member of `archive`. A name that would leave its folder is an `unsafe-path` error.
Path safe_member_path(const std::string& name, const Path& archive);

// Merges into `folder`. A name or link that leaves it is an `unsafe-path` error, after which `folder` may be
// partly filled. On Windows, links to files become copies, and links to folders are left out.
void extract_archive(const Path& path, const Path& folder, const Extraction& options = {});

}  // namespace gpuwheel
