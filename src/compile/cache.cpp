#include "compile/cache.h"

#include "base/error.h"
#include "base/units.h"
#include "base/url.h"
#include "compile/mailbox.h"
#include "compile/sealed.h"
#include "io/digest.h"
#include "io/staged.h"

namespace gpuwheel::compile {
namespace {

constexpr std::size_t most_entries = 16;

// A line of JSON, and then a line for each input: kind, folder, digest, name. Compilers print any bytes.
std::string format_entry(const Entry& entry) {
  std::string text = to_compact_json(Value::table({{"folders", entry.folders},
                                                   {"object", entry.object},
                                                   {"out", percent_encode(entry.out, " /:")},
                                                   {"err", percent_encode(entry.err, " /:")},
                                                   {"note_prefix", percent_encode(entry.note_prefix)},
                                                   {"without_python", entry.without_python},
                                                   {"python_objection", entry.python_objection},
                                                   {"python_library", entry.python_library}}));
  for (const Input& input : entry.inputs)
    text +=
        fmt::format("\n{}{} {} {}", static_cast<char>(input.kind), input.folder, input.digest, input.name);
  return text;
}

Entry parse_entry(std::string_view text) {
  const auto take = [&text](char separator) {
    const std::string_view piece = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
    return piece;
  };
  const Value head = parse_json(take('\n'), "a cache entry");
  Entry entry{.folders = head["folders"].strings(),
              .object = head["object"].text(),
              .out = percent_decode(head["out"].text()),
              .err = percent_decode(head["err"].text()),
              .note_prefix = percent_decode(head["note_prefix"].text()),
              .without_python = head["without_python"].text(),
              .python_objection = head["python_objection"].text(),
              .python_library = head["python_library"].text()};
  while (!text.empty()) {
    Input& input = entry.inputs.emplace_back();
    input.kind = static_cast<Input::Kind>(text.front());
    text.remove_prefix(1);
    input.folder = static_cast<int>(parse_integer(take(' ')).value_or(-1));
    input.digest = take(' ');
    input.name = take('\n');
  }
  return entry;
}

void mark_used(const Path& path) {
  std::error_code ignored;
  std::filesystem::last_write_time(path, std::filesystem::file_time_type::clock::now(), ignored);
}

std::vector<std::pair<FileStatus, Path>> stored_files(const Path& cache) {
  std::vector<std::pair<FileStatus, Path>> files;
  for (const Path& group : list_folder(cache / "v1"))
    for (const Path& file : list_folder(group)) files.emplace_back(status_of(file), file);
  return files;
}

void count_file(CacheUsage& usage, const FileStatus& status, const Path& file) {
  usage.bytes += status.size;
  usage.objects += file.extension() == ".object" ? 1 : 0;
}

}  // namespace

Path cache_folder() {
  const std::string moved = variable("GPUWHEEL_CACHE_DIR");
  if (contains(moved, "://"))
    throw Error::usage("GPUWHEEL_CACHE_DIR must be a folder", "", "name a bucket in GPUWHEEL_SHARED_CACHE");
  return moved.empty() ? gpuwheel_home() / "cache" : std::filesystem::absolute(moved);
}

std::uint64_t cache_limit() {
  const std::string size = variable("GPUWHEEL_CACHE_SIZE");
  return size.empty() ? 10 * gib : parse_size(size);
}

std::string merge_index(const Strings& newer, const Strings& older) {
  Strings ids;
  for (const Strings* list : {&newer, &older})
    for (const std::string& id : *list)
      if (ids.size() < most_entries && is_digest(id) && !includes(ids, id)) ids.push_back(id);
  return join(ids, "\n");
}

Cache::Cache(Path folder, Path mailbox) : folder_(std::move(folder)), mailbox_(std::move(mailbox)) {}

Path Cache::path_of(const std::string& name) const {
  return folder_ / "v1" / name.substr(0, 2) / name;
}

Strings Cache::entries(const std::string& key) const {
  mark_used(path_of(key + ".index"));
  return split(read_sealed(path_of(key + ".index")).value_or(""), "\n");
}

Strings Cache::fetch_entries(const std::string& key) const {
  if (mailbox_.empty()) return {};
  const Strings before = entries(key);
  ask_for(mailbox_, key + ".index");
  Strings added = entries(key);
  std::erase_if(added, [&](const std::string& id) { return includes(before, id); });
  return added;
}

std::optional<std::string> Cache::read_by_digest(const std::string& digest, std::string_view suffix) const {
  if (!is_digest(digest)) return std::nullopt;
  const std::string name = digest + std::string(suffix);
  std::optional<std::string> content = read_sealed(path_of(name), digest);
  if (!content && !mailbox_.empty()) {
    ask_for(mailbox_, name);
    content = read_sealed(path_of(name), digest);
  }
  if (content) mark_used(path_of(name));
  return content;
}

std::optional<Entry> Cache::entry(const std::string& id) const {
  const std::optional<std::string> text = read_by_digest(id, ".entry");
  return text ? std::optional(parse_entry(*text)) : std::nullopt;
}

std::optional<std::string> Cache::object(const std::string& digest) const {
  return read_by_digest(digest, ".object");
}

void Cache::store(const std::string& key, Entry entry, std::string_view object) const {
  entry.object = sha256_hex(object);
  const std::string text = format_entry(entry);
  const std::string id = sha256_hex(text);
  write_file(path_of(entry.object + ".object"), seal(object, entry.object));
  write_file(path_of(id + ".entry"), seal(text, id));
  // Of two writers at once, one may lose its place in the index, which costs a compile.
  write_file(path_of(key + ".index"), seal(merge_index({id}, entries(key))));
  if (!mailbox_.empty()) offer(mailbox_, {key, id, entry.object, true});
  prune(cache_limit());
}

void Cache::share(const std::string& key, const std::string& id, const std::string& object) const {
  if (!mailbox_.empty()) offer(mailbox_, {key, id, object});
}

CacheUsage Cache::usage() const {
  CacheUsage total;
  for (const auto& [status, file] : stored_files(folder_)) count_file(total, status, file);
  return total;
}

CacheUsage Cache::prune(std::uint64_t limit) const {
  auto files = stored_files(folder_);
  std::ranges::sort(files, {}, [](const auto& file) { return file.first.modified; });
  std::uint64_t total = 0;
  for (const auto& file : files) total += file.first.size;
  CacheUsage removed;
  for (const auto& [status, file] : files) {
    if (total - removed.bytes <= limit) break;
    remove_quietly(file);
    count_file(removed, status, file);
  }
  return removed;
}

}  // namespace gpuwheel::compile
