#include "engine/store.h"

#include <algorithm>

#include "engine/checksum.h"
#include "io/digest.h"
#include "io/staged.h"

namespace gpuwheel::engine {
namespace {

constexpr std::size_t most_entries = 16;

void mark_used(const Path& path) {
  std::error_code ignored;
  std::filesystem::last_write_time(path, std::filesystem::file_time_type::clock::now(), ignored);
}

std::vector<std::pair<FileStatus, Path>> stored_files(const Path& folder) {
  std::vector<std::pair<FileStatus, Path>> files;
  for (const Path& group : list_folder(folder / "v1"))
    for (const Path& file : list_folder(group)) files.emplace_back(status_of(file), file);
  return files;
}

void count_file(StoreUsage& usage, const FileStatus& status, const Path& file) {
  usage.bytes += status.size;
  usage.objects += file.extension() == ".object" ? 1 : 0;
}

}  // namespace

std::string merge_index(const Strings& newer, const Strings& older) {
  Strings digests;
  for (const Strings* list : {&newer, &older})
    for (const std::string& digest : *list)
      if (digests.size() < most_entries && is_digest(digest) && !includes(digests, digest))
        digests.push_back(digest);
  return join(digests, "\n");
}

Path Store::path_of(const std::string& name) const {
  return folder_ / "v1" / name.substr(0, 2) / name;
}

Strings Store::entries(const std::string& key) const {
  mark_used(path_of(key + ".index"));
  return split(read_checked(path_of(key + ".index")).value_or(""), "\n");
}

void Store::fetch_entries(const std::string& key) const {
  if (remote_ != nullptr) remote_->fetch(key + ".index");
}

std::optional<std::string> Store::read_by_digest(const std::string& digest, std::string_view suffix) const {
  if (!is_digest(digest)) return std::nullopt;
  const std::string name = digest + std::string(suffix);
  std::optional<std::string> content = read_checked(path_of(name), digest);
  if (!content && remote_ != nullptr) {
    remote_->fetch(name);
    content = read_checked(path_of(name), digest);
  }
  if (content) mark_used(path_of(name));
  return content;
}

std::optional<std::string> Store::entry(const std::string& digest) const {
  return read_by_digest(digest, ".entry");
}

std::optional<std::string> Store::object(const std::string& digest) const {
  return read_by_digest(digest, ".object");
}

void Store::add(const std::string& key, std::string_view entry, const std::string& object_digest,
                std::string_view object) const {
  const std::string entry_digest = sha256_hex(entry);
  write_file(path_of(object_digest + ".object"), with_checksum(object, object_digest));
  write_file(path_of(entry_digest + ".entry"), with_checksum(entry, entry_digest));
  add_to_index(key, entry_digest);
  share({key, entry_digest, object_digest, true});
}

// Of two writers at once, one may lose its place in the index, which costs a miss.
void Store::add_to_index(const std::string& key, const std::string& entry_digest) const {
  write_file(path_of(key + ".index"), with_checksum(merge_index({entry_digest}, entries(key))));
}

void Store::share(const Upload& upload) const {
  if (remote_ != nullptr) remote_->upload(upload);
}

StoreUsage Store::usage() const {
  StoreUsage total;
  for (const auto& [status, file] : stored_files(folder_)) count_file(total, status, file);
  return total;
}

StoreUsage Store::prune(std::uint64_t limit) const {
  auto files = stored_files(folder_);
  std::ranges::sort(files, {}, [](const auto& file) { return file.first.modified; });
  std::uint64_t total = 0;
  for (const auto& file : files) total += file.first.size;
  StoreUsage removed;
  for (const auto& [status, file] : files) {
    if (total - removed.bytes <= limit) break;
    remove_quietly(file);
    count_file(removed, status, file);
  }
  return removed;
}

}  // namespace gpuwheel::engine
