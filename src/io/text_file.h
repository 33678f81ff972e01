// Whole files, and text as people save it.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "base/units.h"
#include "base/value.h"
#include "platform/files.h"

namespace gpuwheel {

// Throws a usage error when the file is missing or larger than `limit`.
std::string read_file(const Path& path, std::uint64_t limit = 64 * mib);

// The same for a file that is open, such as standard input.
std::string read_to_end(File& file, std::uint64_t limit = 64 * mib);

// UTF-8 with LF line ends, from UTF-8 or UTF-16 with or without a byte-order mark, or Windows-1252.
std::string decode_text(std::string_view bytes);
std::string read_text(const Path& path, std::uint64_t limit = 64 * mib);

Value read_json(const Path& path);
Value read_toml(const Path& path);

}  // namespace gpuwheel
