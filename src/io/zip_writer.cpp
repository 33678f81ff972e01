#include "io/zip_writer.h"

#include "base/error.h"
#include "io/zip_format.h"

namespace gpuwheel {
namespace {

// Some readers take the 32-bit fields as signed, so zip64 starts at 2 GiB, as it does in Python.
constexpr std::uint64_t zip64_from = 0x7FFFFFFF;
constexpr std::uint16_t made_on_unix = 3 << 8;
constexpr std::uint16_t made_on_mask = 0xFF00;
// The size that the zip64 end record states leaves out its signature and that size itself.
constexpr std::uint64_t end64_stated_size = zip::end64_size - 12;

class ZipRecord {
 public:
  ZipRecord& u16(std::uint64_t value) { return number(value, 2); }
  ZipRecord& u32(std::uint64_t value) { return number(value, 4); }
  ZipRecord& u64(std::uint64_t value) { return number(value, 8); }
  ZipRecord& text(std::string_view text) {
    bytes_ += text;
    return *this;
  }
  const std::string& bytes() const { return bytes_; }

 private:
  ZipRecord& number(std::uint64_t value, int width) {
    for (int i = 0; i < width; ++i) bytes_ += static_cast<char>(value >> 8 * i);
    return *this;
  }

  std::string bytes_;
};

std::string zip_header(const ZipEntry& entry, bool central) {
  const bool large = entry.size >= zip64_from || entry.compressed_size >= zip64_from;
  const bool distant = central && entry.offset >= zip64_from;
  ZipRecord values;
  if (large) values.u64(entry.size).u64(entry.compressed_size);
  if (distant) values.u64(entry.offset);
  ZipRecord extra;
  if (large || distant) extra.u16(zip::zip64_extra).u16(values.bytes().size()).text(values.bytes());
  const std::uint64_t version = large || distant ? zip::zip64_version : zip::plain_version;

  ZipRecord header;
  header.u32(central ? zip::central_signature : zip::local_signature);
  if (central) header.u16((entry.made_by & made_on_mask) | version);
  // The sizes always stand in the header, so no flag but the name's encoding carries over.
  header.u16(version).u16(entry.flags & zip::utf8_flag).u16(entry.method).u32(entry.modified).u32(entry.crc);
  header.u32(large ? zip::see_zip64 : entry.compressed_size).u32(large ? zip::see_zip64 : entry.size);
  header.u16(entry.name.size()).u16(extra.bytes().size());
  if (central) header.u16(0).u16(0).u16(0).u32(entry.attributes).u32(distant ? zip::see_zip64 : entry.offset);
  return header.text(entry.name).text(extra.bytes()).bytes();
}

}  // namespace

void ZipWriter::add(std::string_view name, std::string_view bytes, std::uint32_t modified,
                    std::uint32_t attributes) {
  const std::string packed = deflate_raw(bytes);
  MemorySource source(packed);
  put_member({.name = std::string(name),
              .size = bytes.size(),
              .compressed_size = packed.size(),
              .offset = offset_,
              .crc = update_crc32(0, bytes),
              .modified = modified,
              .attributes = attributes,
              .made_by = made_on_unix,
              .flags = zip::utf8_flag,
              .method = zip::deflated},
             source);
}

void ZipWriter::copy(ZipReader& from, const ZipEntry& entry, std::string_view name) {
  ZipEntry moved = entry;
  moved.name = name;
  moved.offset = offset_;
  put_member(moved, *from.compressed(entry));
}

void ZipWriter::put_member(const ZipEntry& entry, ByteSource& compressed) {
  if (entry.name.size() > zip::largest_short)
    throw Error::usage("a member's name is too long for a zip archive");
  put(zip_header(entry, false));
  std::uint64_t at = 0;
  if (compressed.size() >= mib) {
    file_.write(std::exchange(pending_, {}));
    at = compressed.write_to(file_, 0, compressed.size());
    offset_ += at;
  }
  while (at < compressed.size()) {
    const std::string_view piece = compressed.peek(at);
    put(piece);
    at += piece.size();
  }
  directory_ += zip_header(entry, true);
  ++count_;
}

void ZipWriter::put(std::string_view bytes) {
  offset_ += bytes.size();
  if (pending_.size() + bytes.size() < 64 * kib) {
    pending_ += bytes;
    return;
  }
  file_.write(std::exchange(pending_, {}));
  file_.write(bytes);
}

void ZipWriter::finish() {
  const std::uint64_t start = offset_;
  const std::uint64_t size = directory_.size();
  put(directory_);
  ZipRecord end;
  if (count_ >= zip::largest_short || start >= zip64_from) {
    end.u32(zip::end64_signature)
        .u64(end64_stated_size)
        .u16(zip::zip64_version)
        .u16(zip::zip64_version)
        .u32(0)
        .u32(0);
    end.u64(count_).u64(count_).u64(size).u64(start);
    end.u32(zip::locator64_signature).u32(0).u64(offset_).u32(1);
  }
  const std::uint64_t count = std::min<std::uint64_t>(count_, zip::largest_short);
  end.u32(zip::end_signature).u16(0).u16(0).u16(count).u16(count).u32(size);
  end.u32(std::min<std::uint64_t>(start, zip::see_zip64)).u16(0);
  file_.write(std::exchange(pending_, {}) + end.bytes());
}

}  // namespace gpuwheel
