// Each stored file begins with a line that holds a format number and the checksum of the rest, so that damage
// is noticed.
#pragma once

#include "base/text.h"
#include "base/units.h"

namespace gpuwheel::engine {

constexpr std::size_t digest_length = 64;
constexpr std::uint64_t largest_stored_file = 4 * gib;

bool is_digest(std::string_view text);

std::string with_checksum(std::string_view content);
// For a caller that has the digest of `content` already.
std::string with_checksum(std::string_view content, std::string_view digest);
// Nothing when `stored` is damaged.
std::optional<std::string> without_checksum(std::string stored);
// Nothing when the file is missing or damaged, or its content has another digest than a given `digest`.
std::optional<std::string> read_checked(const Path& path, std::string_view digest = {});

}  // namespace gpuwheel::engine
