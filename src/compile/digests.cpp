#include "compile/digests.h"

#include <cstring>

#include "engine/checksum.h"
#include "io/digest.h"
#include "io/staged.h"

namespace gpuwheel::compile {

bool has_settled(const FileStamp& stamp) {
  constexpr std::int64_t longest_tick = 2'000'000'000;  // nanoseconds
  return stamp.changed <= wall_clock() - longest_tick;
}

std::string first_missing_part(const std::string& path) {
  Path part = path;
  while (part.parent_path().has_relative_path() && !is_folder(part.parent_path())) part = part.parent_path();
  return part.string();
}

// A record is a stamp, a digest, and a path that ends in NUL.
Digests::Digests(Path memo) : memo_(std::move(memo)) {
  const std::string content = engine::read_checked(memo_).value_or("");
  constexpr std::size_t fixed = sizeof(FileStamp) + engine::digest_length;
  known_.reserve(content.size() / (2 * fixed));
  for (std::size_t at = 0, end = 0; (end = content.find('\0', at + fixed)) != std::string::npos;
       at = end + 1) {
    Known& known = known_[content.substr(at + fixed, end - at - fixed)];
    std::memcpy(static_cast<void*>(&known.stamp), &content[at], sizeof(FileStamp));
    known.digest = content.substr(at + sizeof(FileStamp), engine::digest_length);
  }
}

std::string Digests::of(const std::string& path) {
  FileLookup files;
  return of(path, files);
}

std::string Digests::of(const std::string& path, FileLookup& files) {
  const std::optional<FileStamp> stamp = files.stamp(path);
  if (!stamp) return {};
  if (const auto known = known_.find(path); known != known_.end() && known->second.stamp == *stamp)
    return known->second.digest;
  std::string digest = sha256_file(path);
  if (files.stamp(path) == stamp) remember(path, *stamp, digest);
  return digest;
}

void Digests::remember(const std::string& path, const FileStamp& stamp, const std::string& digest) {
  if (!has_settled(stamp)) return;
  known_[path] = {stamp, digest};
  changed_ = true;
}

void Digests::save() noexcept {
  if (!changed_) return;
  changed_ = false;
  try {
    std::string content;
    for (const auto& [path, known] : known_)
      content.append(reinterpret_cast<const char*>(&known.stamp), sizeof(FileStamp))
          .append(known.digest)
          .append(path) += '\0';
    write_file(memo_, engine::with_checksum(content));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next launcher hashes the files again
  }
}

}  // namespace gpuwheel::compile
