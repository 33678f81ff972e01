#include <iconv.h>

#include <array>
#include <cstdint>

#include "base/error.h"
#include "base/unicode.h"
#include "platform/code_page.h"

namespace gpuwheel {
namespace {

class Utf8Converter {
 public:
  explicit Utf8Converter(const std::string& encoding) : handle_(iconv_open("UTF-8", encoding.c_str())) {}
  Utf8Converter(const Utf8Converter&) = delete;
  Utf8Converter& operator=(const Utf8Converter&) = delete;
  ~Utf8Converter() {
    if (is_open()) iconv_close(handle_);
  }

  bool is_open() const { return reinterpret_cast<std::intptr_t>(handle_) != -1; }

  // Takes bytes off `bytes` up to the first that is not valid, and adds their text to `text`.
  void convert(std::string_view& bytes, std::string& text) {
    while (!bytes.empty()) {
      // iconv() declares its input as writable, but only reads it.
      char* in = const_cast<char*>(bytes.data());
      std::size_t in_left = bytes.size();
      char* out = buffer_.data();
      std::size_t out_left = buffer_.size();
      iconv(handle_, &in, &in_left, &out, &out_left);
      if (in_left == bytes.size()) return;
      text.append(buffer_.data(), out);
      bytes.remove_prefix(bytes.size() - in_left);
    }
  }

 private:
  iconv_t handle_;
  std::array<char, 4096> buffer_{};
};

}  // namespace

std::optional<std::string> from_code_page(std::string_view bytes, int code_page) {
  Utf8Converter converter("CP" + std::to_string(code_page));
  if (!converter.is_open()) return std::nullopt;
  std::string text;
  converter.convert(bytes, text);
  return bytes.empty() ? std::optional(std::move(text)) : std::nullopt;
}

std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  constexpr std::size_t unit_size = 2;
  Utf8Converter converter(big_endian ? "UTF-16BE" : "UTF-16LE");
  if (!converter.is_open())
    throw Error("cannot read UTF-16", "this system's iconv lacks it", "install glibc's gconv modules");
  std::string text;
  for (converter.convert(bytes, text); bytes.size() >= unit_size; converter.convert(bytes, text)) {
    append_utf8(text, replacement_character);
    bytes.remove_prefix(unit_size);
  }
  return text;
}

}  // namespace gpuwheel
