#include "toolchain/headers.h"

#include <algorithm>

namespace gpuwheel::toolchain {
namespace {

std::string without_blanks(std::string_view text) {
  std::string compact(text);
  std::erase_if(compact, [](char c) { return c == ' ' || c == '\t'; });
  return compact;
}

// The lines that are not blank, without their white space.
Strings compact_lines(std::string_view text) {
  return split(without_blanks(text), "\r\n");
}

// The highest value of `macro` that passes a test such as `macro>=15` or `macro>14`.
int highest_accepted(std::string_view condition, const std::string& macro) {
  if (const int first_refused = number_after(condition, macro + ">=")) return first_refused - 1;
  return number_after(condition, macro + ">");
}

}  // namespace

int number_after(std::string_view text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  if (at == std::string_view::npos) return 0;
  return Version::leading(trim(text.substr(at + marker.size(), 32))).major();
}

HostLimits parse_host_config(std::string_view text, HostLimits fallback) {
  HostLimits limits = fallback;
  const auto take = [](int& limit, int stated) { limit = stated > 0 ? stated : limit; };
  const Strings lines = compact_lines(text);
  // Other vendors' compilers have tests on the same macros; the message tells them apart.
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const std::string& condition = lines[i - 1];
    if (!condition.starts_with("#if") || !lines[i].starts_with("#error")) continue;
    if (contains(lines[i], "unsupportedGNU")) take(limits.max_gcc, highest_accepted(condition, "__GNUC__"));
    if (contains(lines[i], "unsupportedclang"))
      take(limits.max_clang, highest_accepted(condition, "__clang_major__"));
    if (contains(lines[i], "unsupportedMicrosoft")) {
      take(limits.min_msc_ver, number_after(condition, "_MSC_VER<"));
      take(limits.max_msc_ver, highest_accepted(condition, "_MSC_VER"));
    }
  }
  return limits;
}

int parse_stl_clang_floor(std::string_view text) {
  // "STL1000: Unexpected compiler version, expected Clang 19.0.0 or newer."
  return number_after(text, "expected Clang ");
}

Version parse_stl_cuda_floor(std::string_view text) {
  // "STL1002: Unexpected compiler version, expected CUDA 12.4 or newer." Its condition has had many forms.
  constexpr std::string_view marker = "expected CUDA ";
  const std::size_t at = text.find(marker);
  return at == std::string_view::npos ? Version{} : Version::leading(text.substr(at + marker.size(), 16));
}

}  // namespace gpuwheel::toolchain
