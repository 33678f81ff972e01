#include "io/zip_reader.h"

#include <algorithm>
#include <numeric>

#include "base/bytes.h"
#include "base/error.h"
#include "io/placeholder.h"
#include "io/zip_format.h"

namespace gpuwheel {
namespace {

constexpr std::uint64_t most_zip_members = 1'000'000;
constexpr std::uint64_t largest_zip_directory = 256 * mib;
constexpr std::uint64_t largest_unpacked_zip = 256 * gib;
// Real wheels unpack to about 2 to 20 times their size. Deflate can reach 1032.
constexpr std::uint64_t greatest_expansion = 200;
constexpr std::uint64_t harmless_unpacked_size = 256 * mib;

struct ZipDirectory {
  std::uint64_t count = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
};

Error bad_member(const ZipEntry& entry, std::string_view fault) {
  return Error::usage(fmt::format("the member `{}` {}", printable(entry.name), fault));
}

// The end record may be followed by a comment, which may itself hold the signature.
std::uint64_t find_zip_end(ByteSource& archive) {
  const std::uint64_t start = archive.size() - std::min(archive.size(), zip::end_size + zip::largest_short);
  const std::string tail = archive.read_up_to(start, archive.size());
  const Bytes bytes(tail, "zip end record");
  std::optional<std::uint64_t> padded;
  for (std::size_t at = tail.size(); at > 0 && (at = tail.rfind("PK\5\6", at - 1)) != std::string::npos;) {
    if (!bytes.has(at, zip::end_size)) continue;
    const std::uint64_t end = at + zip::end_size + bytes.u16(at + zip::end_comment_size_at);
    if (end == tail.size()) return start + at;
    if (end < tail.size() && !padded) padded = start + at;
  }
  if (padded) return *padded;
  refuse_placeholder(archive);
  throw Error::usage(
      archive.read_up_to(0, 2) == "PK" ? "the zip archive is cut short" : "it is not a zip archive", "",
      "download or build it again");
}

ZipDirectory locate_zip_directory(ByteSource& archive) {
  const std::uint64_t end = find_zip_end(archive);
  if (end >= zip::locator64_size) {
    const std::string locator = archive.read(end - zip::locator64_size, zip::locator64_size, "zip64 locator");
    if (Bytes(locator).u32(0) == zip::locator64_signature) {
      const std::string record =
          archive.read(Bytes(locator).u64(zip::locator64_end_at), zip::end64_size, "zip64 end record");
      const Bytes bytes(record);
      if (bytes.u32(0) != zip::end64_signature) throw Error::usage("the zip64 end record is damaged");
      return {bytes.u64(zip::end64_count_at), bytes.u64(zip::end64_directory_size_at),
              bytes.u64(zip::end64_directory_at)};
    }
  }
  const std::string record = archive.read(end, zip::end_size, "zip end record");
  const Bytes bytes(record);
  return {bytes.u16(zip::end_count_at), bytes.u32(zip::end_directory_size_at),
          bytes.u32(zip::end_directory_at)};
}

void apply_zip64_extra(const Bytes& extra, ZipEntry& entry) {
  for (std::uint64_t at = 0; extra.has(at, zip::extra_header_size);
       at += zip::extra_header_size + extra.u16(at + zip::extra_size_at)) {
    if (extra.u16(at) != zip::zip64_extra) continue;
    const Bytes values =
        extra.slice(at + zip::extra_header_size, extra.u16(at + zip::extra_size_at), "zip64 field");
    std::uint64_t next = 0;
    for (std::uint64_t* field : {&entry.size, &entry.compressed_size, &entry.offset})
      if (*field == zip::see_zip64) *field = values.u64(sizeof(std::uint64_t) * next++);
    return;
  }
}

// Moves `at` past the entry.
ZipEntry read_central_entry(ByteSource& directory, std::uint64_t& at) {
  const std::string fixed = directory.read(at, zip::central_size, "zip directory");
  const Bytes bytes(fixed);
  if (bytes.u32(0) != zip::central_signature) throw Error::usage("the zip directory is damaged");
  at += zip::central_size;
  ZipEntry entry{.name = directory.read(at, bytes.u16(zip::central::name_size_at), "zip directory"),
                 .size = bytes.u32(zip::central::size_at),
                 .compressed_size = bytes.u32(zip::central::compressed_size_at),
                 .offset = bytes.u32(zip::central::offset_at),
                 .crc = bytes.u32(zip::central::crc_at),
                 .modified = bytes.u32(zip::central::modified_at),
                 .attributes = bytes.u32(zip::central::attributes_at),
                 .made_by = bytes.u16(zip::central::made_by_at),
                 .flags = bytes.u16(zip::central::flags_at),
                 .method = bytes.u16(zip::central::method_at)};
  at += entry.name.size();
  const std::string extra = directory.read(at, bytes.u16(zip::central::extra_size_at), "zip directory");
  apply_zip64_extra(Bytes(extra), entry);
  at += extra.size() + bytes.u16(zip::central::comment_size_at);
  return entry;
}

}  // namespace

bool climbs_out(std::string_view name) {
  if (name.empty() || name[0] == '/' || name[0] == '\\' || name.find('\0') != std::string_view::npos)
    return true;
  if (name.size() > 1 && name[1] == ':') return true;
  if (!contains(name, "..")) return false;
  // Windows drops the spaces at the end of a name.
  return std::ranges::any_of(split(name, "/\\"), [](const std::string& part) { return trim(part) == ".."; });
}

ZipReader::ZipReader(const Path& path) : ZipReader(std::make_unique<FileSource>(path)) {}

ZipReader::ZipReader(std::unique_ptr<ByteSource> archive) : archive_(std::move(archive)) {
  read_directory();
  check_entries();
}

void ZipReader::read_directory() {
  const ZipDirectory place = locate_zip_directory(*archive_);
  if (place.count > most_zip_members || place.size > largest_zip_directory)
    throw Error::usage(fmt::format("the zip directory passes the limit of {} members or {}", most_zip_members,
                                   format_size(largest_zip_directory)));
  SliceSource directory(*archive_, place.offset, place.size, "zip directory");
  directory_offset_ = place.offset;
  entries_.reserve(std::min(place.count, place.size / zip::central_size));
  // Installers read to the end of the directory, so entries beyond its count must not stay unseen.
  for (std::uint64_t at = 0; at < place.size && entries_.size() <= most_zip_members;)
    entries_.push_back(read_central_entry(directory, at));
  // Writers without zip64 let the count wrap.
  if (entries_.size() != place.count && (entries_.size() & zip::largest_short) != place.count)
    throw Error::usage("the zip directory does not hold the number of members that it states");
  if (!std::ranges::is_sorted(entries_, {}, &ZipEntry::offset))
    std::ranges::sort(entries_, {}, &ZipEntry::offset);
}

void ZipReader::check_entries() {
  std::uint64_t free_from = 0;
  for (const ZipEntry& entry : entries_) {
    if (climbs_out(entry.name))
      throw bad_member(entry, "would be unpacked outside the target folder").with_id("unsafe-path");
    if (entry.offset < free_from) throw bad_member(entry, "overlaps another");
    if (entry.offset > directory_offset_ || entry.compressed_size > directory_offset_ - entry.offset)
      throw bad_member(entry, "lies outside the archive");
    free_from = entry.offset + zip::local_size + entry.name.size() + entry.compressed_size;
  }
  const auto name_of = [&](std::uint32_t index) -> const std::string& { return entries_[index].name; };
  by_name_.resize(entries_.size());
  std::iota(by_name_.begin(), by_name_.end(), 0U);
  std::ranges::sort(by_name_, {}, name_of);
  for (std::size_t i = 1; i < by_name_.size(); ++i)
    if (const ZipEntry& entry = entries_[by_name_[i]];
        entry.name == name_of(by_name_[i - 1]) && !entry.is_folder())
      throw bad_member(entry, "is there twice");
}

const ZipEntry* ZipReader::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(
      by_name_, name, {}, [&](std::uint32_t index) { return std::string_view(entries_[index].name); });
  return found != by_name_.end() && entries_[*found].name == name ? &entries_[*found] : nullptr;
}

void ZipReader::check_expansion() const {
  std::uint64_t total = 0;
  for (const ZipEntry& entry : entries_) total += std::min(entry.size, largest_unpacked_zip + 1);
  if (total <= harmless_unpacked_size) return;
  if (total > largest_unpacked_zip || total / greatest_expansion > archive_->size())
    throw Error::usage("it looks like a zip bomb",
                       fmt::format("{} would unpack to {} or more; the limit is {} times the size, and {}",
                                   format_size(archive_->size()), format_size(total), greatest_expansion,
                                   format_size(largest_unpacked_zip)));
}

std::string ZipReader::read(const ZipEntry& entry, std::uint64_t limit) {
  if (entry.size > limit) throw bad_member(entry, "is larger than the limit of " + format_size(limit));
  std::string bytes;
  bytes.reserve(entry.size);
  ZipMember member(*this, entry, [&](std::string_view piece) { bytes += piece; });
  try {
    member.finish();
  } catch (const Error& error) {
    throw bad_member(entry, "cannot be read: " + error.message());
  }
  return bytes;
}

std::unique_ptr<ByteSource> ZipReader::compressed(const ZipEntry& entry) {
  if ((entry.flags & zip::encrypted_flag) != 0) throw bad_member(entry, "is encrypted");
  if (entry.method != zip::stored && entry.method != zip::deflated)
    throw bad_member(entry, fmt::format("is packed by method {}; only deflate can be read", entry.method));
  const std::string header = archive_->read(entry.offset, zip::local_size + entry.name.size(), "zip header");
  const Bytes bytes(header);
  // A tool that streams the archive goes by this header, and must see the same member.
  if (bytes.u32(0) != zip::local_signature || bytes.u16(zip::local::method_at) != entry.method ||
      bytes.u16(zip::local::name_size_at) != entry.name.size() || !header.ends_with(entry.name))
    throw bad_member(entry, "has a header that differs from the directory");
  const std::uint64_t start = entry.offset + header.size() + bytes.u16(zip::local::extra_size_at);
  const auto next = std::ranges::upper_bound(entries_, entry.offset, {}, &ZipEntry::offset);
  if (start + entry.compressed_size > (next == entries_.end() ? directory_offset_ : next->offset))
    throw bad_member(entry, "overlaps another");
  return std::make_unique<SliceSource>(*archive_, start, entry.compressed_size, "zip member");
}

}  // namespace gpuwheel
