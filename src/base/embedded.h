// The files of data/, compiled into the executable.
#pragma once

#include <span>
#include <string_view>

namespace gpuwheel {

struct EmbeddedFile {
  std::string_view name;  // relative to data/, with forward slashes
  std::string_view content;
};

std::span<const EmbeddedFile> embedded_files();
std::string_view embedded_file(std::string_view name);

}  // namespace gpuwheel
