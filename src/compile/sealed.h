// How the cache's files show that they are whole.
#pragma once

#include "base/text.h"

namespace gpuwheel::compile {

constexpr std::size_t digest_length = 64;
bool is_digest(std::string_view text);

// A checksum and a format number in front of `content`, so that damage is noticed.
std::string seal(std::string_view content);
// For a caller that has the digest of `content` already.
std::string seal(std::string_view content, std::string_view digest);
std::optional<std::string> unseal(std::string sealed);
// Nothing when the file is missing or damaged.
// With a `digest`, only the content that has this digest.
std::optional<std::string> read_sealed(const Path& path, std::string_view digest = {});

}  // namespace gpuwheel::compile
