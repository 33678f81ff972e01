#include <iconv.h>

#include <cstdint>

#include "platform/code_page.h"

namespace gpuwheel {

std::optional<std::string> from_code_page(std::string_view bytes, int code_page) {
  iconv_t converter = iconv_open("UTF-8", ("CP" + std::to_string(code_page)).c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string input(bytes);
  std::string text(3 * bytes.size(), '\0');
  char* in = input.data();
  char* out = text.data();
  std::size_t in_left = input.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace gpuwheel
