#include "binary/elf_file.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/error.h"

namespace gpuwheel::binary {

ElfFile::ElfFile(ByteSource& source) : source_(source), budget_(source) {
  constexpr std::uint64_t entry_size = elf_section::size;
  const std::string header = source.read(0, elf_header::size, "ELF header");
  const Bytes bytes(header);
  const std::uint64_t table = bytes.u64(elf_header::sections_at);
  if (!header.starts_with("\177ELF\2\1") ||
      (table != 0 && bytes.u16(elf_header::section_size_at) != entry_size))
    throw Error::usage("the ELF header is damaged");
  if (table == 0) return;
  // Numbers too large for the header stand in the first section.
  const std::string first = source.read(table, entry_size, "ELF section table");
  std::uint64_t count = bytes.u16(elf_header::section_count_at);
  if (count == 0) count = Bytes(first).u32(elf_section::size_at);
  names_index_ = bytes.u16(elf_header::names_index_at);
  if (names_index_ == elf_header::index_elsewhere) names_index_ = Bytes(first).u32(elf_section::link_at);
  const std::string entries = read_table(source, table, count * entry_size, "ELF section table");
  for (std::uint64_t at = 0; at < entries.size(); at += entry_size) {
    const Bytes entry = Bytes(entries).slice(at, entry_size, "ELF section");
    sections_.push_back({entry.u32(elf_section::name_at), entry.u32(elf_section::type_at),
                         entry.u64(elf_section::offset_at), entry.u64(elf_section::size_at),
                         entry.u32(elf_section::link_at)});
  }
}

std::vector<Section> ElfFile::named_sections() {
  std::vector<Section> named;
  for (const ElfSection& section : sections_) {
    if (section.type == ElfSection::unused || section.type == ElfSection::no_bits) continue;
    source_.require(section.offset, section.size, "ELF file");
    named.push_back({std::string(string_at(names_index_, section.name)), section.offset, section.size});
  }
  return named;
}

const ElfSection* ElfFile::find(std::uint32_t type) const {
  const auto found = std::ranges::find(sections_, type, &ElfSection::type);
  return found == sections_.end() ? nullptr : &*found;
}

std::string ElfFile::contents(std::uint32_t type) {
  const ElfSection* section = find(type);
  return section == nullptr ? "" : read_table(source_, section->offset, section->size, "ELF table");
}

std::string_view ElfFile::string_at(std::uint64_t table, std::uint64_t offset) {
  if (table >= sections_.size())
    throw Error::usage("an ELF section refers to a string table that is not there");
  if (table != strings_index_) {
    strings_ = read_table(source_, sections_[table].offset, sections_[table].size, "ELF string table");
    strings_index_ = table;
  }
  return budget_.spend(Bytes(strings_, "ELF string table").c_string(offset));
}

std::string_view ElfFile::linked_string(std::uint32_t type, std::uint64_t offset) {
  return string_at(find(type)->link, offset);
}

void ElfFile::read_symbols(std::uint32_t type, const std::function<void(const ElfSymbol&)>& visit) {
  constexpr std::uint64_t entry_size = elf_symbol::size;
  const ElfSection* section = find(type);
  const std::string table = contents(type);
  for (std::uint64_t index = 1; index < table.size() / entry_size; ++index) {
    const Bytes entry = Bytes(table).slice(index * entry_size, entry_size, "ELF symbol");
    ElfSymbol symbol{index,
                     {},
                     entry.u8(elf_symbol::info_at),
                     entry.u8(elf_symbol::other_at),
                     entry.u16(elf_symbol::section_at),
                     entry.u64(elf_symbol::value_at)};
    // The kernels of an unnamed namespace are local, but no other local symbol matters.
    if (symbol.is_local() && !symbol.is_function()) continue;
    symbol.name = string_at(section->link, entry.u32(elf_symbol::name_at));
    visit(symbol);
  }
}

}  // namespace gpuwheel::binary
