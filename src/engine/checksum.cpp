#include "engine/checksum.h"

#include "base/error.h"
#include "io/digest.h"
#include "io/text_file.h"

namespace gpuwheel::engine {
namespace {

constexpr std::string_view checksum_prefix = "gpuwheel-cache 1 ";

}  // namespace

bool is_digest(std::string_view text) {
  return text.size() == digest_length && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string with_checksum(std::string_view content) {
  return with_checksum(content, sha256_hex(content));
}

std::string with_checksum(std::string_view content, std::string_view digest) {
  return fmt::format("{}{}\n", checksum_prefix, digest).append(content);
}

std::optional<std::string> without_checksum(std::string stored) {
  constexpr std::size_t head = checksum_prefix.size() + digest_length + 1;
  const std::string_view all = stored;
  if (all.size() < head || !all.starts_with(checksum_prefix) ||
      all.substr(checksum_prefix.size(), digest_length) != sha256_hex(all.substr(head)))
    return std::nullopt;
  stored.erase(0, head);
  return stored;
}

std::optional<std::string> read_checked(const Path& path, std::string_view digest) {
  try {
    if (!is_file(path)) return std::nullopt;
    std::string stored = read_file(path, largest_stored_file);
    if (!stored.starts_with(fmt::format("{}{}", checksum_prefix, digest))) return std::nullopt;
    return without_checksum(std::move(stored));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace gpuwheel::engine
