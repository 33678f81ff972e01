// Sizes and times as people write them.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace gpuwheel {

constexpr std::uint64_t kib = 1024;
constexpr std::uint64_t mib = 1024 * kib;
constexpr std::uint64_t gib = 1024 * mib;

using Seconds = std::chrono::duration<double>;

// `6GiB`, `6G`, `6 gb` and `1.5G`, all binary. Throws a usage error.
std::uint64_t parse_size(std::string_view text);
// `90`, `90s`, `45m`, `5h30m`. Throws a usage error.
Seconds parse_duration(std::string_view text);

std::string format_size(std::uint64_t bytes);
std::string format_duration(Seconds time);

}  // namespace gpuwheel
