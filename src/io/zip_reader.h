// Reads zip archives, zip64 too, from strangers. All damage throws a usage error.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/byte_source.h"
#include "io/compression.h"

namespace gpuwheel {

struct ZipEntry {
  std::string name;
  std::uint64_t size = 0;
  std::uint64_t compressed_size = 0;
  std::uint64_t offset = 0;  // of its local header
  std::uint32_t crc = 0;
  std::uint32_t modified = 0;    // MS-DOS time and date
  std::uint32_t attributes = 0;  // a Unix mode is in the top 16 bits
  std::uint16_t made_by = 0;
  std::uint16_t flags = 0;
  std::uint16_t method = 0;

  bool is_folder() const { return name.ends_with('/'); }
};

// Whether unpacking `name` on either system would write outside the target folder.
bool climbs_out(std::string_view name);

class ZipReader {
 public:
  // Refuses members that overlap or share a name, and, under the id `unsafe-path`, those that climb out.
  explicit ZipReader(const Path& path);
  explicit ZipReader(std::unique_ptr<ByteSource> archive);

  // In the order of their data, in which they are fastest to read.
  const std::vector<ZipEntry>& entries() const { return entries_; }
  const ZipEntry* find(std::string_view name) const;
  // Refuses a zip bomb. Call it before unpacking everything.
  void check_expansion() const;

  // A whole member, checked against its CRC.
  std::string read(const ZipEntry& entry, std::uint64_t limit = 64 * mib);
  // A member's bytes as they are stored.
  std::unique_ptr<ByteSource> compressed(const ZipEntry& entry);

 private:
  void read_directory();
  void check_entries();

  std::unique_ptr<ByteSource> archive_;
  std::vector<ZipEntry> entries_;
  std::vector<std::uint32_t> by_name_;
  std::uint64_t directory_offset_ = 0;
};

// One member, unpacked as it is read, in a few MiB whatever its size. A step back costs at most a 64th of
// the whole, because the decoder's state is kept at that many places.
class ZipMember : public BlockSource {
 public:
  // Gets every byte once and in order, however the member is read.
  using Observer = std::function<void(std::string_view bytes)>;

  ZipMember(ZipReader& zip, const ZipEntry& entry, Observer observer = {});
  // Reads what is left, and checks the size and the CRC.
  void finish();

 private:
  struct Position {
    std::uint64_t block = 0;  // the next to decode
    std::uint64_t input = 0;
    std::optional<Inflater> inflater;  // none for a stored member
  };

  void load(std::uint64_t index, std::string& block) override;
  void decode_next(std::string& block);
  std::size_t inflate(std::span<char> output);

  std::unique_ptr<ByteSource> input_;
  Observer observer_;
  std::uint32_t expected_crc_;
  std::uint32_t crc_ = 0;
  std::uint64_t blocks_;
  std::uint64_t blocks_seen_ = 0;
  std::uint64_t checkpoint_step_;
  Position position_;
  std::vector<Position> checkpoints_;
};

}  // namespace gpuwheel
