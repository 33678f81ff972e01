#include "binary/older_runtime.h"

#include <algorithm>
#include <map>

#include "base/bytes.h"
#include "base/error.h"
#include "binary/binary.h"
#include "binary/elf_file.h"

namespace gpuwheel::binary {

SymbolNames hide_newer_versions(std::string& elf,
                                const std::function<bool(std::string_view version)>& is_old) {
  constexpr std::uint16_t hidden_bit = 0x8000;
  MemorySource source(elf);
  const Strings versions = read_binary(source, Format::elf, Depth::linkage).linkage.versions;
  ElfFile file(source);
  const ElfSection* section = file.find(ElfSection::symbol_versions);
  if (section == nullptr) throw Error::usage("the library has no symbol versions");
  const std::string table = file.contents(ElfSection::symbol_versions);

  struct Newest {
    std::size_t version = 0;
    std::uint64_t symbol = 0;
  };
  std::map<std::string, Newest> defaults;
  const auto high_byte = [&](std::uint64_t symbol) -> char& {
    return elf.at(section->offset + 2 * symbol + 1);
  };
  file.read_symbols(ElfSection::dynamic_symbols, [&](const ElfSymbol& symbol) {
    // Versions are numbered from 1, which is the library's own name, and older ones come first.
    const std::size_t version = Bytes(table).u16(2 * symbol.index) & (hidden_bit - 1U);
    if (!symbol.is_defined() || version < 2 || version > versions.size()) return;
    high_byte(symbol.index) = static_cast<char>((version | hidden_bit) >> 8);
    if (!is_old(versions[version - 1])) return;
    Newest& newest = defaults[std::string(symbol.name)];
    if (version > newest.version) newest = {version, symbol.index};
  });
  SymbolNames names;
  for (const auto& [name, newest] : defaults) {
    high_byte(newest.symbol) = static_cast<char>(newest.version >> 8);
    names.insert(name);
  }
  return names;
}

void leave_to_shared_library(std::string& archive, const SymbolNames& shared) {
  constexpr std::uint8_t binding_global = 1;
  constexpr char visibility_hidden = 2;
  MemorySource source(archive);
  visit_archive_members(source, [&](std::uint64_t offset, ByteSource& member) {
    ElfFile object(member);
    object.read_symbols(ElfSection::symbols, [&](const ElfSymbol& symbol) {
      if (symbol.is_local() || !symbol.is_defined()) return;
      const std::uint64_t at =
          offset + object.find(ElfSection::symbols)->offset + symbol.index * elf_symbol::size;
      // An object reaches its hidden symbols directly, so those cannot come from another library.
      if (symbol.other != 0 || !shared.contains(symbol.name)) {
        archive.at(at + elf_symbol::other_at) |= visibility_hidden;
        return;
      }
      archive.at(at + elf_symbol::info_at) = static_cast<char>(binding_global << elf_symbol::binding_shift |
                                                               (symbol.info & elf_symbol::type_mask));
      // No section, no value and no size.
      std::fill_n(&archive.at(at + elf_symbol::section_at), elf_symbol::size - elf_symbol::section_at, '\0');
    });
  });
}

}  // namespace gpuwheel::binary
