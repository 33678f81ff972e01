#include "compile/digests.h"

#include <cstring>

#include "compile/sealed.h"
#include "io/digest.h"
#include "io/staged.h"

namespace gpuwheel::compile {
namespace {

// A second change within one tick of a file system's clock would leave the stamp as it is.
constexpr std::int64_t settling_time = 2'000'000'000;

}  // namespace

// A record is a stamp, a digest, and a path that ends in NUL.
Digests::Digests(Path memo) : memo_(std::move(memo)) {
  const std::string content = read_sealed(memo_).value_or("");
  constexpr std::size_t fixed = sizeof(FileStamp) + digest_length;
  known_.reserve(content.size() / (2 * fixed));
  for (std::size_t at = 0, end = 0; (end = content.find('\0', at + fixed)) != std::string::npos;
       at = end + 1) {
    Known& known = known_[content.substr(at + fixed, end - at - fixed)];
    std::memcpy(static_cast<void*>(&known.stamp), &content[at], sizeof(FileStamp));
    known.digest = content.substr(at + sizeof(FileStamp), digest_length);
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
  if (stamp.changed > wall_clock() - settling_time) return;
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
    write_file(memo_, seal(content));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace gpuwheel::compile
