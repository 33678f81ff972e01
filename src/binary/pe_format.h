// The numbers of PE and COFF: https://learn.microsoft.com/windows/win32/debug/pe-format
// A name that ends in `_at` is the offset of a field within its record.
#pragma once

#include <cstdint>
#include <string_view>

namespace gpuwheel::binary {

// The DOS header, and the signature that it points to
namespace pe_start {
constexpr std::uint64_t signature_offset_at = 0x3C;
constexpr std::string_view signature{"PE\0\0", 4};
}  // namespace pe_start

// The file header, which follows that signature or begins an object
namespace coff_header {
constexpr std::uint64_t size = 20;
constexpr std::uint64_t machine_at = 0;
constexpr std::uint64_t section_count_at = 2;
constexpr std::uint64_t symbols_at = 8;
constexpr std::uint64_t symbol_count_at = 12;
constexpr std::uint64_t optional_size_at = 16;
constexpr std::uint64_t flags_at = 18;

constexpr std::uint16_t machine_x86 = 0x14C;
constexpr std::uint16_t machine_x64 = 0x8664;
constexpr std::uint16_t machine_arm64 = 0xAA64;
constexpr std::uint16_t dll_flag = 0x2000;
}  // namespace coff_header

// What /bigobj writes in place of the file header
namespace bigobj_header {
constexpr std::uint64_t size = 56;
constexpr std::uint64_t version_at = 4;
constexpr std::uint64_t machine_at = 6;
constexpr std::uint64_t class_id_at = 12;
constexpr std::uint64_t section_count_at = 44;
constexpr std::uint64_t symbols_at = 48;
constexpr std::uint64_t symbol_count_at = 52;

constexpr std::uint32_t signature = 0xFFFF0000;
constexpr std::uint32_t class_id_start = 0xD1BAA1C7;
}  // namespace bigobj_header

// The optional header, which ends in a count of data directories and then the directories
namespace pe_optional {
constexpr std::uint64_t linker_major_at = 2;
constexpr std::uint64_t linker_minor_at = 3;
constexpr std::uint64_t directories_32_at = 96;
constexpr std::uint64_t directories_64_at = 112;
constexpr std::uint64_t directory_count_size = 4;
constexpr std::uint64_t directory_size = 8;

constexpr std::uint16_t magic_64 = 0x20B;
enum Directory : std::uint64_t { exports = 0, imports = 1, delayed_imports = 13 };
}  // namespace pe_optional

// A section header, which begins with its name
namespace coff_section {
constexpr std::uint64_t size = 40;
constexpr std::uint64_t name_size = 8;
constexpr std::uint64_t address_at = 12;
constexpr std::uint64_t data_size_at = 16;
constexpr std::uint64_t data_at = 20;
}  // namespace coff_section

// The export directory
namespace pe_exports {
constexpr std::uint64_t size = 40;
constexpr std::uint64_t first_ordinal_at = 16;
constexpr std::uint64_t address_count_at = 20;
constexpr std::uint64_t name_count_at = 24;
constexpr std::uint64_t addresses_at = 28;
constexpr std::uint64_t names_at = 32;
}  // namespace pe_exports

// One DLL of the import directory, or of the directory of delayed imports
namespace pe_imports {
constexpr std::uint64_t size = 20;
constexpr std::uint64_t names_at = 0;
constexpr std::uint64_t library_at = 12;
constexpr std::uint64_t addresses_at = 16;
constexpr std::uint64_t delayed_size = 32;
constexpr std::uint64_t delayed_library_at = 4;
constexpr std::uint64_t delayed_names_at = 16;
constexpr std::uint64_t hint_size = 2;  // before each imported name
constexpr std::uint64_t ordinal_mask = 0xFFFF;
}  // namespace pe_imports

// A symbol, which ends in its storage class and the count of its auxiliary records
namespace coff_symbol {
constexpr std::uint64_t size = 18;
constexpr std::uint64_t bigobj_size = 20;
constexpr std::uint64_t name_size = 8;
constexpr std::uint64_t long_name_at = 4;  // where the name begins with four zeros
constexpr std::uint64_t value_at = 8;
constexpr std::uint64_t section_at = 12;
constexpr std::uint64_t class_from_end = 2;
constexpr std::uint64_t auxiliary_count_from_end = 1;

constexpr std::uint8_t class_external = 2;
}  // namespace coff_symbol

}  // namespace gpuwheel::binary
