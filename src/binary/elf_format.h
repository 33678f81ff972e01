// The numbers of 64-bit ELF. A name that ends in `_at` is the offset of a field within its record, and the
// comment beside it is the field's name in elf(5).
#pragma once

#include <cstdint>

namespace gpuwheel::binary {

// Elf64_Ehdr
namespace elf_header {
constexpr std::uint64_t size = 64;
constexpr std::uint64_t class_at = 4;           // EI_CLASS
constexpr std::uint64_t byte_order_at = 5;      // EI_DATA
constexpr std::uint64_t abi_version_at = 8;     // EI_ABIVERSION
constexpr std::uint64_t type_at = 16;           // e_type
constexpr std::uint64_t machine_at = 18;        // e_machine
constexpr std::uint64_t version_at = 20;        // e_version
constexpr std::uint64_t segments_at = 32;       // e_phoff
constexpr std::uint64_t sections_at = 40;       // e_shoff
constexpr std::uint64_t flags_at = 48;          // e_flags
constexpr std::uint64_t segment_size_at = 54;   // e_phentsize
constexpr std::uint64_t segment_count_at = 56;  // e_phnum
constexpr std::uint64_t section_size_at = 58;   // e_shentsize
constexpr std::uint64_t section_count_at = 60;  // e_shnum
constexpr std::uint64_t names_index_at = 62;    // e_shstrndx

constexpr std::uint8_t class_64 = 2;
constexpr std::uint8_t little_endian = 1;
constexpr std::uint16_t type_object = 1;  // ET_REL
constexpr std::uint16_t type_shared = 3;  // ET_DYN
constexpr std::uint16_t machine_cuda = 190;
constexpr std::uint16_t machine_amdgpu = 224;
constexpr std::uint16_t index_elsewhere = 0xFFFF;  // SHN_XINDEX
}  // namespace elf_header

// Elf64_Shdr
namespace elf_section {
constexpr std::uint64_t size = 64;
constexpr std::uint64_t name_at = 0;     // sh_name
constexpr std::uint64_t type_at = 4;     // sh_type
constexpr std::uint64_t offset_at = 24;  // sh_offset
constexpr std::uint64_t size_at = 32;    // sh_size
constexpr std::uint64_t link_at = 40;    // sh_link
}  // namespace elf_section

// Elf64_Sym
namespace elf_symbol {
constexpr std::uint64_t size = 24;
constexpr std::uint64_t name_at = 0;     // st_name
constexpr std::uint64_t info_at = 4;     // st_info
constexpr std::uint64_t other_at = 5;    // st_other
constexpr std::uint64_t section_at = 6;  // st_shndx
constexpr std::uint64_t value_at = 8;    // st_value

// `st_info` has the type in its low four bits, and the binding above them.
constexpr std::uint8_t type_mask = 0xF;
constexpr std::uint8_t binding_shift = 4;
constexpr std::uint8_t type_function = 2;
constexpr std::uint8_t binding_local = 0;
constexpr std::uint8_t binding_weak = 2;
}  // namespace elf_symbol

// Elf64_Dyn, which begins with its tag
namespace elf_dynamic {
constexpr std::uint64_t size = 16;
constexpr std::uint64_t value_at = 8;  // d_un

enum Tag : std::uint64_t { end = 0, needed = 1, soname = 14, rpath = 15, runpath = 29, flags_1 = 0x6FFFFFFB };
constexpr std::uint64_t pie_flag = 0x8000000;  // DF_1_PIE
}  // namespace elf_dynamic

// Elf64_Verdef, Elf64_Verneed and Elf64_Vernaux
namespace elf_version {
constexpr std::uint64_t definition_names_at = 12;  // vd_aux
constexpr std::uint64_t definition_next_at = 16;   // vd_next
constexpr std::uint64_t file_name_at = 4;          // vn_file
constexpr std::uint64_t file_needs_at = 8;         // vn_aux
constexpr std::uint64_t file_next_at = 12;         // vn_next
constexpr std::uint64_t need_number_at = 6;        // vna_other
constexpr std::uint64_t need_name_at = 8;          // vna_name
constexpr std::uint64_t need_next_at = 12;         // vna_next
}  // namespace elf_version

}  // namespace gpuwheel::binary
