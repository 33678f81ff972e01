#include "compile/sealed.h"

#include "base/error.h"
#include "io/digest.h"
#include "io/text_file.h"

namespace gpuwheel::compile {
namespace {

constexpr std::string_view seal_format = "gpuwheel-cache 1 ";

}  // namespace

bool is_digest(std::string_view text) {
  return text.size() == digest_length && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string seal(std::string_view content) {
  return seal(content, sha256_hex(content));
}

std::string seal(std::string_view content, std::string_view digest) {
  return fmt::format("{}{}\n", seal_format, digest).append(content);
}

std::optional<std::string> unseal(std::string sealed) {
  constexpr std::size_t head = seal_format.size() + digest_length + 1;
  const std::string_view all = sealed;
  if (all.size() < head || !all.starts_with(seal_format) ||
      all.substr(seal_format.size(), digest_length) != sha256_hex(all.substr(head)))
    return std::nullopt;
  sealed.erase(0, head);
  return sealed;
}

std::optional<std::string> read_sealed(const Path& path, std::string_view digest) {
  try {
    if (!is_file(path)) return std::nullopt;
    std::string sealed = read_file(path, 4 * gib);
    if (!sealed.starts_with(fmt::format("{}{}", seal_format, digest))) return std::nullopt;
    return unseal(std::move(sealed));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace gpuwheel::compile
