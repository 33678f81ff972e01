#include "model/backend.h"

#include "base/text.h"

namespace gpuwheel {

std::optional<Backend> Backend::parse(std::string_view text) {
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  if (rest == "cpu") return Backend{};
  const bool rocm = consume(rest, "rocm");
  for (const std::string_view prefix : {"cuda", "cu", "-", "_", " ", "."}) consume(rest, prefix);
  // In `cu128` the last digit is the minor version.
  const bool glued = !rocm && all_digits(rest) && rest.size() == 3;
  const auto version =
      Version::parse(glued ? fmt::format("{}.{}", rest.substr(0, 2), rest[2]) : std::string(rest));
  if (!version || version->size() < 2 || version->size() > 3) return std::nullopt;
  if (rocm) return Backend{Kind::rocm, *version};
  if (version->major() < 10 || version->major() > 99 || version->minor() > 9) return std::nullopt;
  return Backend{Kind::cuda, version->series()};
}

std::string Backend::to_string() const {
  if (is_cuda()) return fmt::format("cu{}{}", version.major(), version.minor());
  return is_rocm() ? "rocm" + version.to_string() : "cpu";
}

}  // namespace gpuwheel
