#include "io/home.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "io/staged.h"
#include "platform/file_lookup.h"
#include "platform/system.h"

namespace gpuwheel {
namespace {

struct KeptFolder {
  std::string_view name;
  std::string_view part;
  std::string_view entries;  // patterns for what gpuwheel puts there, beside names that are a digest
  bool slow_to_make = false;
};

// `builds/` stays: its small records tell which wheels in an output folder are outdated.
constexpr std::array kept_folders{
    KeptFolder{"w", "work folders", ""},
    KeptFolder{"runs", "work folders", ""},
    KeptFolder{"tmp", "work folders", ""},
    KeptFolder{"verdicts", "work folders", ""},
    KeptFolder{"logs", "logs", "run-trace.json"},
    KeptFolder{"sources", "sources", "archives requirements"},
    KeptFolder{"sources/git", "sources", ""},
    KeptFolder{"overlays", "build requirements", ""},
    KeptFolder{"pyc", "bytecode", "*"},
    KeptFolder{"headers", "headers for fixes, and copies of compilers", ""},
    KeptFolder{"msvc-mirrors", "headers for fixes, and copies of compilers", ""},
    KeptFolder{"wheels", "wheels that `install` built", "", true},
    KeptFolder{"envs", "Python environments", "cp3*-*-*", true},
    KeptFolder{"toolkits", "toolkits", "cu1?? rocm*.* msvc-* gcc*-glibc* .staging-* .downloads-* .*.lock",
               true},
    KeptFolder{"tools", "tools", "cmake cmake.lock ninja ninja.lock uv-* python3.*", true}};

// Such as `3cd55a6`, `1bd31eb591.lock`, `saxpy-5e06fe` or a temporary folder's `gw5f3a09c1`.
bool is_named_by_digest(const std::string& name) {
  // A user's folder may be named after a date, which reads as hexadecimal too.
  const auto is_date = [](const std::string& part) {
    return all_digits(part) && matches_any(part, "20??0?* 20??1?*");
  };
  if (std::ranges::any_of(split(name, "-"), is_date)) return false;
  std::string_view stem = name;
  consume_suffix(stem, ".lock");
  stem.remove_prefix(stem.rfind('-') + 1);
  consume(stem, "gw");
  return stem.size() >= 6 && stem.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// A file with another hard link, as into uv's cache, frees nothing.
std::uint64_t own_bytes(const Path& path) {
  const FileStatus status = status_of(path, false);
  if (status.kind == FileStatus::Kind::file) return has_other_links(path.string()) ? 0 : status.size;
  std::uint64_t bytes = 0;
  if (status.kind == FileStatus::Kind::folder)
    for (const Path& entry : list_folder(path)) bytes += own_bytes(entry);
  return bytes;
}

Path commands_folder() {
  return gpuwheel_home() / "locks" / "commands";
}

Path cleaning_lock() {
  return gpuwheel_home() / "locks" / "clean";
}

}  // namespace

HomeInUse::HomeInUse() {
  try {
    const FileLock not_cleaning(cleaning_lock(), "its home");
    for (int number = 0; !lock_; ++number)
      if (std::optional<FileLock> lock = FileLock::if_free(commands_folder() / std::to_string(number)))
        lock_.emplace(std::move(*lock));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a home that cannot be written cannot be cleaned
  }
}

Path home_under_wine() {
  return gpuwheel_home() / "wine" / "drive_c" / "gpuwheel";
}

FileLock lock_whole_home() {
  FileLock lock(cleaning_lock(), "its home");
  // An install of a toolkit holds a lock beside the toolkit.
  std::vector<Path> locks = list_folder(gpuwheel_home() / "toolkits");
  std::erase_if(locks, [](const Path& file) { return file.extension() != ".lock"; });
  append(locks, list_folder(commands_folder()));
  for (const Path& file : locks)
    if (!FileLock::if_free(file))
      throw Error(fmt::format("cannot clean `{}`", gpuwheel_home()), "another gpuwheel is using it",
                  "run this again when that command has ended");
  return lock;
}

std::vector<HomePart> clean_home(bool all) {
  std::vector<HomePart> parts;
  for (const KeptFolder& folder : kept_folders) {
    if (parts.empty() || parts.back().name != folder.part)
      parts.push_back({std::string(folder.part), 0, all || !folder.slow_to_make});
    std::vector<Path> entries = list_folder(gpuwheel_home() / folder.name);
    append(entries, list_folder(home_under_wine() / folder.name));
    for (const Path& entry : entries) {
      const std::string name = entry.filename().string();
      if (!is_named_by_digest(name) && !matches_any(name, folder.entries)) continue;
      parts.back().bytes += own_bytes(entry);
      if (!parts.back().removed) continue;
      // Renamed first, so that a killed run leaves no half of a folder under a name that promises a whole.
      const TemporaryFolder trash(gpuwheel_home());
      replace_file(entry, trash.path() / "old");
      remove_tree(trash.path() / "old");
    }
  }
  return parts;
}

}  // namespace gpuwheel
