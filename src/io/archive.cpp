#include "io/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include "base/error.h"
#include "base/unicode.h"
#include "platform/code_page.h"
#include "platform/files.h"
#include "platform/locale.h"
#include "platform/system.h"

namespace gpuwheel {
namespace {

struct ArchiveInput {
  File file;
  std::uint64_t position = 0;
  std::string buffer = std::string(256 * kib, '\0');
};

la_ssize_t read_input(archive* reader, void* state, const void** block) {
  auto& input = *static_cast<ArchiveInput*>(state);
  try {
    const std::size_t count = input.file.read_at(input.position, input.buffer);
    input.position += count;
    *block = input.buffer.data();
    return static_cast<la_ssize_t>(count);
  } catch (const std::exception& error) {
    archive_set_error(reader, EIO, "%s", error.what());
    return ARCHIVE_FATAL;
  }
}

la_int64_t seek_input(archive* /*reader*/, void* state, la_int64_t offset, int origin) {
  auto& input = *static_cast<ArchiveInput*>(state);
  if (origin == SEEK_SET) input.position = 0;
  if (origin == SEEK_END) input.position = status_of(input.file.path()).size;
  input.position += offset;
  return static_cast<la_int64_t>(input.position);
}

// Old tar formats store plain bytes. On Windows, libarchive has a name beyond ASCII in its wide form alone.
std::string entry_text(const char* raw, const wchar_t* wide) {
  if (raw != nullptr && (wide == nullptr || (is_utf8(raw) && !contains(raw, "?")))) return raw;
  const std::wstring_view units = wide != nullptr ? wide : L"";
  if constexpr (sizeof(wchar_t) == 2)
    return utf16_to_utf8({reinterpret_cast<const char*>(units.data()), 2 * units.size()});
  std::string text;
  for (const wchar_t unit : units) append_utf8(text, static_cast<char32_t>(unit));
  return text;
}

ArchiveEntry describe_entry(archive_entry* header) {
  using Kind = ArchiveEntry::Kind;
  ArchiveEntry entry{
      entry_text(archive_entry_pathname(header), archive_entry_pathname_w(header)), Kind::other,
      entry_text(archive_entry_hardlink(header), archive_entry_hardlink_w(header)),
      static_cast<std::uint64_t>(archive_entry_size(header)), (archive_entry_perm(header) & 0100) != 0};
  const auto type = archive_entry_filetype(header);
  if (type == AE_IFREG) entry.kind = Kind::file;
  if (type == AE_IFDIR) entry.kind = Kind::folder;
  if (!entry.target.empty()) entry.kind = Kind::hard_link;
  if (type == AE_IFLNK) {
    entry.kind = Kind::symbolic_link;
    entry.target = entry_text(archive_entry_symlink(header), archive_entry_symlink_w(header));
  }
  return entry;
}

Error unsafe_member(const std::string& name, const Path& archive) {
  return Error::usage(fmt::format("refusing to unpack `{}`", archive),
                      fmt::format("`{}` leads outside the folder", printable(name)))
      .with_id("unsafe-path");
}

// Nothing when the name leads outside.
std::optional<Path> member_path(const std::string& stored, int strip) {
  Strings parts = split(stored, "/\\");
  std::erase(parts, ".");
  const bool drive = colons_are_special() ? contains(stored, ":") : stored.find(':') == 1;
  if (stored.find_first_of("/\\") == 0 || drive) return std::nullopt;
  Path path;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    // Windows drops a name's final dots and spaces.
    if (parts[i].find_first_not_of(". ") == std::string::npos) return std::nullopt;
    if (std::cmp_greater_equal(i, strip)) path /= parts[i];
  }
  return path;
}

class Extractor {
 public:
  Extractor(Path source, Path folder, Extraction options)
      : source_(std::move(source)), folder_(std::move(folder)), options_(std::move(options)) {}

  void add(const ArchiveEntry& entry, const EntryReader& read) {
    if (++entries_ > options_.entry_limit) throw too_large(counted(options_.entry_limit, "file"));
    if (entry.name.empty())
      throw Error::usage(fmt::format("cannot unpack `{}`", source_), "a name in it cannot be read");
    Path name = inside(entry.name, entry);
    if (options_.rename) name = inside(options_.rename(entry.name), entry);
    if (name.empty()) return;
    if (entry.kind == ArchiveEntry::Kind::folder) create_folder(folder_ / name);
    if (entry.kind == ArchiveEntry::Kind::file) write(entry, folder_ / name, read);
    if (options_.links) note_link(name, entry);
  }

  // Links come last, so that no file is written through a link.
  void finish() {
    for (const Link& link : links_) {
      for (Path above = link.name.parent_path(); !above.empty(); above = above.parent_path())
        if (status_of(folder_ / above, false).kind == FileStatus::Kind::link) throw unsafe(link.entry);
      create_folder((folder_ / link.name).parent_path());
      remove_tree(folder_ / link.name);
      if (can_make_links() && link.entry.kind == ArchiveEntry::Kind::symbolic_link)
        std::filesystem::create_symlink(link.target.lexically_relative(link.name.parent_path()),
                                        folder_ / link.name);
    }
    // A link may lead to a later link.
    for (int round = 0; round < 4; ++round)
      for (const Link& link : links_)
        if (status_of(folder_ / link.name, false).kind == FileStatus::Kind::missing) copy_target(link);
  }

 private:
  struct Link {
    Path name;
    Path target;  // from the top folder
    ArchiveEntry entry;
  };

  Error unsafe(const ArchiveEntry& entry) const { return unsafe_member(entry.name, source_); }

  Error too_large(const std::string& limit) const {
    return Error::usage(fmt::format("refusing to unpack `{}`", source_),
                        fmt::format("it holds more than {}", limit));
  }

  Path inside(const std::string& stored, const ArchiveEntry& entry) const {
    if (const std::optional<Path> path = member_path(stored, options_.strip)) return *path;
    throw unsafe(entry);
  }

  void note_link(const Path& name, const ArchiveEntry& entry) {
    if (entry.kind == ArchiveEntry::Kind::hard_link)
      links_.push_back({name, inside(entry.target, entry), entry});
    if (entry.kind != ArchiveEntry::Kind::symbolic_link) return;
    const Path target = (name.parent_path() / entry.target).lexically_normal();
    if (target.has_root_path() || target.empty() || *target.begin() == "..") throw unsafe(entry);
    links_.push_back({name, target, entry});
  }

  void count_bytes(std::uint64_t count) {
    bytes_ += count;
    if (bytes_ > options_.size_limit) throw too_large(format_size(options_.size_limit));
  }

  void write(const ArchiveEntry& entry, const Path& path, const EntryReader& read) {
    if (entry.size > options_.size_limit) throw too_large(format_size(options_.size_limit));
    create_folder(path.parent_path());
    remove_tree(path);
    File file(path, File::Mode::create);
    while (const std::size_t count = read(buffer_)) {
      count_bytes(count);
      file.write({buffer_.data(), count});
    }
    if (entry.executable) make_executable(path);
  }

  void copy_target(const Link& link) {
    if (is_file(folder_ / link.target)) {
      File target(folder_ / link.target);
      write(link.entry, folder_ / link.name, [&](std::span<char> buffer) { return target.read(buffer); });
    }
  }

  Path source_;
  Path folder_;
  Extraction options_;
  std::string buffer_ = std::string(256 * kib, '\0');
  std::vector<Link> links_;
  std::uint64_t entries_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace

void read_archive(const Path& path,
                  const std::function<void(const ArchiveEntry&, const EntryReader&)>& visit) {
  use_utf8_locale();
  ArchiveInput input{File(path)};
  const std::unique_ptr<archive, decltype(&archive_read_free)> owner(archive_read_new(), archive_read_free);
  archive* reader = owner.get();
  const auto checked = [&](la_ssize_t result) {
    if (result >= 0 || result == ARCHIVE_WARN) return result;
    const char* cause = archive_error_string(reader);
    throw Error::usage(fmt::format("cannot read the archive `{}`", path),
                       cause != nullptr ? printable(cause) : "it is damaged");
  };
  for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_xz,
                             archive_read_support_filter_zstd, archive_read_support_format_tar,
                             archive_read_support_format_zip_seekable, archive_read_support_format_7zip})
    support(reader);
  archive_read_set_read_callback(reader, read_input);
  archive_read_set_seek_callback(reader, seek_input);
  archive_read_set_callback_data(reader, &input);
  checked(archive_read_open1(reader));
  const EntryReader read = [&](std::span<char> buffer) {
    check_interrupt();
    const la_ssize_t count = archive_read_data(reader, buffer.data(), buffer.size());
    // A wrong checksum is only a warning to libarchive.
    return static_cast<std::size_t>(checked(count < 0 ? ARCHIVE_FATAL : count));
  };
  for (archive_entry* header = nullptr; checked(archive_read_next_header(reader, &header)) != ARCHIVE_EOF;)
    visit(describe_entry(header), read);
}

bool is_archive_name(const Path& path) {
  const std::string name = lower(path.filename().string());
  return includes({".7z", ".zip", ".tar", ".tgz"}, Path(name).extension().string()) ||
         Path(name).stem().extension() == ".tar";
}

Path safe_member_path(const std::string& name, const Path& archive) {
  if (const std::optional<Path> path = member_path(name, 0)) return *path;
  throw unsafe_member(name, archive);
}

void extract_archive(const Path& path, const Path& folder, const Extraction& options) {
  create_folder(folder);
  Extractor extractor(path, folder, options);
  read_archive(path, [&](const ArchiveEntry& entry, const EntryReader& read) { extractor.add(entry, read); });
  extractor.finish();
}

}  // namespace gpuwheel
