#include "io/byte_source.h"

#include <algorithm>

#include "base/error.h"
#include "platform/system.h"

namespace gpuwheel {

void ByteSource::require(std::uint64_t offset, std::uint64_t length, std::string_view what) const {
  if (!has(offset, length)) throw Error::usage(fmt::format("the {} is cut short or damaged", what));
}

std::string ByteSource::read(std::uint64_t offset, std::uint64_t length, std::string_view what) {
  std::string bytes;
  read_into(bytes, offset, length, what);
  return bytes;
}

void ByteSource::read_into(std::string& buffer, std::uint64_t offset, std::uint64_t length,
                           std::string_view what) {
  require(offset, length, what);
  buffer.clear();
  buffer.reserve(length);
  while (buffer.size() < length) buffer += peek(offset + buffer.size()).substr(0, length - buffer.size());
}

std::string ByteSource::read_up_to(std::uint64_t offset, std::uint64_t length) {
  return offset < size_ ? read(offset, std::min(length, size_ - offset), "data") : std::string();
}

std::string ByteSource::c_string(std::uint64_t offset, std::uint64_t limit, std::string_view what) {
  std::string text;
  while (text.size() < limit) {
    require(offset + text.size(), 1, what);
    const std::string_view piece = peek(offset + text.size()).substr(0, limit - text.size());
    const std::size_t end = piece.find('\0');
    text += piece.substr(0, end);
    if (end != std::string_view::npos) return text;
  }
  throw Error::usage(fmt::format("a name in the {} is longer than {}", what, format_size(limit)));
}

std::string_view BlockSource::peek(std::uint64_t offset) {
  const std::uint64_t index = offset / block_size;
  auto slot = std::ranges::find(slots_, index, &Slot::index);  // NOLINT(readability-qualified-auto): MSVC
  if (slot == slots_.end()) {
    slot = std::ranges::min_element(slots_, {}, &Slot::used);
    slot->index = UINT64_MAX;
    load(index, slot->bytes);
    slot->index = index;
  }
  slot->used = ++clock_;
  return std::string_view(slot->bytes).substr(offset % block_size);
}

void BlockSource::charge() {
  check_interrupt();
  if (++blocks_made_ > 16 * (size() / block_size) + 256)
    throw Error::usage("its tables point to and fro so much that it was read 16 times over");
}

void FileSource::load(std::uint64_t index, std::string& block) {
  charge();
  block.resize(block_length(index));
  if (file_.read_at(index * block_size, block) != block.size())
    throw Error(fmt::format("`{}` became shorter while it was read", file_.path()));
}

}  // namespace gpuwheel
