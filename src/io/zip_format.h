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

// The offsets of the fields of a local header
namespace local {
constexpr std::uint64_t method_at = 8;
constexpr std::uint64_t name_size_at = 26;
constexpr std::uint64_t extra_size_at = 28;
}  // namespace local

// The same for an entry of the central directory
namespace central {
constexpr std::uint64_t made_by_at = 4;
constexpr std::uint64_t flags_at = 8;
constexpr std::uint64_t method_at = 10;
constexpr std::uint64_t modified_at = 12;
constexpr std::uint64_t crc_at = 16;
constexpr std::uint64_t compressed_size_at = 20;
constexpr std::uint64_t size_at = 24;
constexpr std::uint64_t name_size_at = 28;
constexpr std::uint64_t extra_size_at = 30;
constexpr std::uint64_t comment_size_at = 32;
constexpr std::uint64_t attributes_at = 38;
constexpr std::uint64_t offset_at = 42;
}  // namespace central

// The same for the end record, its zip64 form, and the locator of that form.
constexpr std::uint64_t end_count_at = 10;
constexpr std::uint64_t end_directory_size_at = 12;
constexpr std::uint64_t end_directory_at = 16;
constexpr std::uint64_t end_comment_size_at = 20;
constexpr std::uint64_t end64_count_at = 32;
constexpr std::uint64_t end64_directory_size_at = 40;
constexpr std::uint64_t end64_directory_at = 48;
constexpr std::uint64_t locator64_end_at = 8;

// Each extra field begins with its id and the size of its data.
constexpr std::uint64_t extra_size_at = 2;
constexpr std::uint64_t extra_header_size = 4;

// The largest count of members, and the longest name or comment, that a 16-bit field holds.
constexpr std::uint64_t largest_short = 0xFFFF;
// The version of the format that a reader needs: 2.0, or 4.5 for zip64.
constexpr std::uint16_t plain_version = 20;
constexpr std::uint16_t zip64_version = 45;

constexpr std::uint16_t stored = 0;
constexpr std::uint16_t deflated = 8;
constexpr std::uint16_t encrypted_flag = 0x1;
constexpr std::uint16_t utf8_flag = 0x800;

// A field that holds this has its value in the extra field of this id.
constexpr std::uint32_t see_zip64 = 0xFFFFFFFF;
constexpr std::uint16_t zip64_extra = 1;

}  // namespace gpuwheel::zip
