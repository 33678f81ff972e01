// The checked reader that every binary parser goes through. All numbers are little-endian.
#pragma once

#include <cstdint>
#include <string_view>

namespace gpuwheel {

class Bytes {
 public:
  Bytes() = default;
  // `what` names the structure in errors, and must outlive the view: pass a literal.
  explicit Bytes(std::string_view data, std::string_view what = "data") : data_(data), what_(what) {}

  std::uint64_t size() const { return data_.size(); }
  std::string_view view() const { return data_; }
  bool has(std::uint64_t offset, std::uint64_t length) const {
    return offset <= size() && length <= size() - offset;
  }

  // Each of these throws a usage error when it would read past the end.
  Bytes slice(std::uint64_t offset, std::uint64_t length, std::string_view what) const {
    if (!has(offset, length)) truncated(what);
    return Bytes(data_.substr(offset, length), what);
  }
  std::uint8_t u8(std::uint64_t offset) const { return number<std::uint8_t>(offset); }
  std::uint16_t u16(std::uint64_t offset) const { return number<std::uint16_t>(offset); }
  std::uint32_t u32(std::uint64_t offset) const { return number<std::uint32_t>(offset); }
  std::uint64_t u64(std::uint64_t offset) const { return number<std::uint64_t>(offset); }
  std::string_view c_string(std::uint64_t offset) const;

 private:
  template <typename Number>
  Number number(std::uint64_t offset) const {
    if (!has(offset, sizeof(Number))) truncated(what_);
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < sizeof(Number); ++i)
      value |= std::uint64_t{static_cast<unsigned char>(data_[offset + i])} << 8 * i;
    return static_cast<Number>(value);
  }
  [[noreturn]] static void truncated(std::string_view what);

  std::string_view data_;
  std::string_view what_;
};

}  // namespace gpuwheel
