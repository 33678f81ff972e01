// Source archives. Each function returns the unpacked project's folder, under gpuwheel's home.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuwheel::source {

Path unpack_sdist(const Path& archive);
// Checks the hash when the URL ends in `#sha256=`.
Path download_sdist(const std::string& url);
// From the index that uv is set up to use.
Path fetch_requirement(const std::string& requirement);

bool looks_like_archive(std::string_view name);
// Of `name[extra]>=1.0`; empty when the text is no requirement.
std::string requirement_name(std::string_view text);

}  // namespace gpuwheel::source
