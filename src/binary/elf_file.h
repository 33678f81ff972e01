// The sections and symbols of a 64-bit little-endian ELF file, for host code and cubins alike.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "binary/elf_format.h"
#include "binary/linkage.h"

namespace gpuwheel::binary {

struct ElfSection {
  static constexpr std::uint32_t unused = 0;
  static constexpr std::uint32_t symbols = 2;
  static constexpr std::uint32_t dynamic = 6;
  static constexpr std::uint32_t note = 7;
  static constexpr std::uint32_t no_bits = 8;
  static constexpr std::uint32_t dynamic_symbols = 11;
  static constexpr std::uint32_t version_definitions = 0x6FFFFFFD;
  static constexpr std::uint32_t version_needs = 0x6FFFFFFE;
  static constexpr std::uint32_t symbol_versions = 0x6FFFFFFF;

  std::uint32_t name = 0;
  std::uint32_t type = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint32_t link = 0;
};

struct ElfSymbol {
  std::uint64_t index = 0;
  std::string_view name;
  std::uint8_t info = 0;
  std::uint8_t other = 0;
  std::uint16_t section = 0;
  std::uint64_t value = 0;

  bool is_defined() const { return section != 0; }
  bool is_function() const { return (info & elf_symbol::type_mask) == elf_symbol::type_function; }
  bool is_local() const { return info >> elf_symbol::binding_shift == elf_symbol::binding_local; }
  bool is_weak() const { return info >> elf_symbol::binding_shift == elf_symbol::binding_weak; }
};

class ElfFile {
 public:
  explicit ElfFile(ByteSource& source);

  const std::vector<ElfSection>& sections() const { return sections_; }
  std::vector<Section> named_sections();
  const ElfSection* find(std::uint32_t type) const;
  // The bytes of the first section of `type`; empty when there is none.
  std::string contents(std::uint32_t type);
  // From the string table that the first section of that type refers to. Valid until the next call.
  std::string_view linked_string(std::uint32_t type, std::uint64_t offset);
  void read_symbols(std::uint32_t type, const std::function<void(const ElfSymbol&)>& visit);

 private:
  std::string_view string_at(std::uint64_t table, std::uint64_t offset);

  ByteSource& source_;
  NameBudget budget_;
  std::vector<ElfSection> sections_;
  std::uint64_t names_index_ = 0;
  std::uint64_t strings_index_ = UINT64_MAX;
  std::string strings_;
};

}  // namespace gpuwheel::binary
