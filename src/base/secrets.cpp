#include "base/secrets.h"

namespace gpuwheel {

std::string mask_urls(std::string_view text) {
  std::string masked;
  for (std::size_t start = 0; (start = text.find("://")) != std::string_view::npos;) {
    masked += text.substr(0, start + 3);
    text.remove_prefix(start + 3);
    if (const std::size_t at = text.substr(0, text.find_first_of("/ \n")).rfind('@');
        at != std::string_view::npos) {
      masked += "***";
      text.remove_prefix(at);
    }
    const std::string_view url = text.substr(0, text.find_first_of(" \n\"'"));
    if (const std::size_t query = url.find('?'); query < url.find("://")) {
      masked.append(url.substr(0, query)).append("?***");
      text.remove_prefix(url.size());
    }
  }
  return masked.append(text);
}

}  // namespace gpuwheel
