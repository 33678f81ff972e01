// Bytes that may be too many for memory: a file, a member of an archive, or a part of either.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/units.h"
#include "platform/files.h"

namespace gpuwheel {

// Reading forwards is always cheap. Not safe from several threads.
class ByteSource {
 public:
  explicit ByteSource(std::uint64_t size) : size_(size) {}
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  std::uint64_t size() const { return size_; }
  bool has(std::uint64_t offset, std::uint64_t length) const {
    return offset <= size_ && length <= size_ - offset;
  }
  // Throws a usage error that names `what` unless has().
  void require(std::uint64_t offset, std::uint64_t length, std::string_view what) const;

  // One or more bytes from `offset`, which is below size(). Valid until the next read of any kind.
  virtual std::string_view peek(std::uint64_t offset) = 0;
  // Where these bytes lie in a file, as File::write_from(). Otherwise it writes none.
  virtual std::uint64_t write_to(File& /*file*/, std::uint64_t /*offset*/, std::uint64_t /*length*/) {
    return 0;
  }

  std::string read(std::uint64_t offset, std::uint64_t length, std::string_view what);
  void read_into(std::string& buffer, std::uint64_t offset, std::uint64_t length, std::string_view what);
  // Short at the end, and empty beyond it.
  std::string read_up_to(std::uint64_t offset, std::uint64_t length);
  // Up to a NUL, which must come within `limit` bytes.
  std::string c_string(std::uint64_t offset, std::uint64_t limit, std::string_view what);

 private:
  std::uint64_t size_;
};

class MemorySource : public ByteSource {
 public:
  explicit MemorySource(std::string_view bytes) : ByteSource(bytes.size()), bytes_(bytes) {}
  std::string_view peek(std::uint64_t offset) override { return bytes_.substr(offset); }

 private:
  std::string_view bytes_;
};

class SliceSource : public ByteSource {
 public:
  SliceSource(ByteSource& whole, std::uint64_t start, std::uint64_t length, std::string_view what)
      : ByteSource(length), whole_(whole), start_(start) {
    whole.require(start, length, what);
  }
  std::string_view peek(std::uint64_t offset) override {
    return whole_.peek(start_ + offset).substr(0, size() - offset);
  }
  std::uint64_t write_to(File& file, std::uint64_t offset, std::uint64_t length) override {
    return whole_.write_to(file, start_ + offset, length);
  }

 private:
  ByteSource& whole_;
  std::uint64_t start_;
};

// A source that keeps the blocks that were used last. Tables that send a reader to and fro without end are
// refused, so that time stays linear in the size.
class BlockSource : public ByteSource {
 public:
  static constexpr std::uint64_t block_size = 512 * kib;

  using ByteSource::ByteSource;
  std::string_view peek(std::uint64_t offset) override;

 protected:
  std::uint64_t block_length(std::uint64_t index) const {
    return std::min(block_size, size() - index * block_size);
  }
  // Counts one block's worth of work.
  void charge();

 private:
  // Replaces `block` with block number `index`.
  virtual void load(std::uint64_t index, std::string& block) = 0;

  struct Slot {
    std::uint64_t index = UINT64_MAX;
    std::uint64_t used = 0;
    std::string bytes;
  };
  std::array<Slot, 8> slots_;
  std::uint64_t clock_ = 0;
  std::uint64_t blocks_made_ = 0;
};

class FileSource : public BlockSource {
 public:
  explicit FileSource(const Path& path) : FileSource(File(path)) {}
  std::uint64_t write_to(File& file, std::uint64_t offset, std::uint64_t length) override {
    return file.write_from(file_, offset, length);
  }

 private:
  explicit FileSource(File file) : BlockSource(file.size()), file_(std::move(file)) {}
  void load(std::uint64_t index, std::string& block) override;

  File file_;
};

}  // namespace gpuwheel
