#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpuwheel {

// UTF-8 from text in a Windows code page, such as 936. Nothing when the bytes are not valid in it, or when
// the system does not know it.
std::optional<std::string> from_code_page(std::string_view bytes, int code_page);

}  // namespace gpuwheel
