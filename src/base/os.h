#pragma once

#include <string_view>

namespace gpuwheel {

enum class Os { linux, windows };

constexpr std::string_view to_string(Os os) {
  return os == Os::windows ? "windows" : "linux";
}

}  // namespace gpuwheel
