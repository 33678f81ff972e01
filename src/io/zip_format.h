// The numbers of the zip format that its reader and writer share.
#pragma once

#include <cstdint>

namespace gpuwheel::zip {

constexpr std::uint32_t local_signature = 0x04034B50;
constexpr std::uint32_t central_signature = 0x02014B50;
constexpr std::uint32_t end_signature = 0x06054B50;
constexpr std::uint32_t locator64_signature = 0x07064B50;
constexpr std::uint32_t end64_signature = 0x06064B50;

constexpr std::uint64_t local_size = 30;
constexpr std::uint64_t central_size = 46;
constexpr std::uint64_t end_size = 22;
constexpr std::uint64_t locator64_size = 20;
constexpr std::uint64_t end64_size = 56;

constexpr std::uint16_t stored = 0;
constexpr std::uint16_t deflated = 8;
constexpr std::uint16_t encrypted_flag = 0x1;
constexpr std::uint16_t utf8_flag = 0x800;

// A field that holds this has its value in the extra field of this id.
constexpr std::uint32_t see_zip64 = 0xFFFFFFFF;
constexpr std::uint16_t zip64_extra = 1;

}  // namespace gpuwheel::zip
