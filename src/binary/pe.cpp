// Windows images and objects.
#include <algorithm>

#include "base/bytes.h"
#include "base/error.h"
#include "binary/linkage.h"
#include "binary/pe_format.h"

namespace gpuwheel::binary {
namespace {

// The tables of an image hold 32-bit addresses, relative to where the image is loaded.
constexpr std::uint64_t pe_address_size = 4;

std::string coff_machine(std::uint16_t number) {
  if (number == coff_header::machine_x64) return "x86_64";
  if (number == coff_header::machine_arm64) return "aarch64";
  return number == coff_header::machine_x86 ? "i686" : "other";
}

std::string_view padded_name(std::string_view field) {
  return field.substr(0, field.find('\0'));
}

struct CoffSection {
  Section place;
  std::uint64_t address = 0;
};

std::vector<CoffSection> read_coff_sections(ByteSource& source, std::uint64_t offset, std::uint64_t count) {
  const std::string table = read_table(source, offset, count * coff_section::size, "section table");
  std::vector<CoffSection> sections;
  for (std::uint64_t at = 0; at < table.size(); at += coff_section::size) {
    const Bytes entry = Bytes(table).slice(at, coff_section::size, "section");
    // Data without initial values has a size but no place.
    const std::uint32_t data = entry.u32(coff_section::data_at);
    const Section place{std::string(padded_name(entry.view().substr(0, coff_section::name_size))), data,
                        data == 0 ? 0 : entry.u32(coff_section::data_size_at)};
    source.require(place.offset, place.size, "file");
    sections.push_back({place, entry.u32(coff_section::address_at)});
  }
  return sections;
}

class PeReader {
 public:
  explicit PeReader(ByteSource& source) : source_(source), budget_(source) {}

  Linkage read() {
    const std::uint64_t start =
        Bytes(source_.read(pe_start::signature_offset_at, sizeof(std::uint32_t), "DOS header")).u32(0) +
        pe_start::signature.size();
    const std::string coff = source_.read(start, coff_header::size, "PE header");
    const Bytes header(coff);
    const std::string options =
        source_.read(start + coff_header::size, header.u16(coff_header::optional_size_at), "PE header");
    const Bytes optional(options, "PE header");
    pointer_size_ = optional.u16(0) == pe_optional::magic_64 ? 8 : 4;
    sections_ = read_coff_sections(source_, start + coff_header::size + options.size(),
                                   header.u16(coff_header::section_count_at));
    std::erase_if(sections_, [](const CoffSection& section) { return section.place.size == 0; });
    std::ranges::sort(sections_, {}, &CoffSection::address);

    linkage_.role = (header.u16(coff_header::flags_at) & coff_header::dll_flag) != 0 ? Linkage::Role::library
                                                                                     : Linkage::Role::program;
    linkage_.machine = coff_machine(header.u16(coff_header::machine_at));
    linkage_.linker_version = {optional.u8(pe_optional::linker_major_at),
                               optional.u8(pe_optional::linker_minor_at)};
    for (const CoffSection& section : sections_) linkage_.sections.push_back(section.place);
    const auto directory = [&](std::uint64_t index) -> std::uint64_t {
      const std::uint64_t first =
          pointer_size_ == 8 ? pe_optional::directories_64_at : pe_optional::directories_32_at;
      return index < optional.u32(first - pe_optional::directory_count_size)
                 ? optional.u32(first + pe_optional::directory_size * index)
                 : 0;
    };
    if (directory(pe_optional::exports) != 0) read_exports(directory(pe_optional::exports));
    if (directory(pe_optional::imports) != 0) read_imports(directory(pe_optional::imports), false);
    if (directory(pe_optional::delayed_imports) != 0)
      read_imports(directory(pe_optional::delayed_imports), true);
    return std::move(linkage_);
  }

 private:
  std::uint64_t offset_of(std::uint64_t address) const {
    const auto after = std::ranges::upper_bound(sections_, address, {}, &CoffSection::address);
    if (after == sections_.begin() || address - (after - 1)->address >= (after - 1)->place.size)
      throw Error::usage("a PE table points outside the file");
    return (after - 1)->place.offset + (address - (after - 1)->address);
  }

  std::string table_at(std::uint64_t address, std::uint64_t size) {
    return size == 0 ? "" : read_table(source_, offset_of(address), size, "PE table");
  }

  std::string name_at(std::uint64_t address) {
    return budget_.copy(source_.c_string(offset_of(address), NameBudget::longest_name, "PE table"));
  }

  void read_exports(std::uint64_t address) {
    const std::string directory = table_at(address, pe_exports::size);
    const Bytes fields(directory);
    const std::string table =
        table_at(fields.u32(pe_exports::names_at),
                 pe_address_size * std::uint64_t{fields.u32(pe_exports::name_count_at)});
    for (std::uint64_t at = 0; at < table.size(); at += pe_address_size)
      linkage_.exports.push_back(name_at(Bytes(table).u32(at)));
    std::ranges::sort(linkage_.exports);

    // An import has 16 bits for an ordinal, and the table has a zero where a number is unused.
    constexpr std::uint64_t ordinals = pe_imports::ordinal_mask + 1;
    const std::uint64_t first = std::min<std::uint64_t>(fields.u32(pe_exports::first_ordinal_at), ordinals);
    const std::string addresses =
        table_at(fields.u32(pe_exports::addresses_at),
                 pe_address_size *
                     std::min<std::uint64_t>(fields.u32(pe_exports::address_count_at), ordinals - first));
    linkage_.ordinals.resize(first);
    for (std::uint64_t at = 0; at < addresses.size(); at += pe_address_size)
      linkage_.ordinals.push_back(Bytes(addresses).u32(at) != 0);
  }

  void read_imports(std::uint64_t address, bool delayed) {
    const std::uint64_t size = delayed ? pe_imports::delayed_size : pe_imports::size;
    for (;; address += size) {
      const std::string descriptor = table_at(address, size);
      const Bytes fields(descriptor);
      const std::uint64_t name =
          fields.u32(delayed ? pe_imports::delayed_library_at : pe_imports::library_at);
      if (name == 0) return;
      Strings& libraries = delayed ? linkage_.delayed : linkage_.needed;
      libraries.push_back(name_at(name));
      std::uint64_t names = fields.u32(delayed ? pe_imports::delayed_names_at : pe_imports::names_at);
      // Some linkers leave out the table of names, and the table of addresses starts as its copy.
      if (names == 0 && !delayed) names = fields.u32(pe_imports::addresses_at);
      read_import_names(names, libraries.back(), delayed);
    }
  }

  void read_import_names(std::uint64_t address, const std::string& library, bool delayed) {
    for (; address != 0; address += pointer_size_) {
      const std::string slot = table_at(address, pointer_size_);
      const std::uint64_t value = pointer_size_ == 8 ? Bytes(slot).u64(0) : Bytes(slot).u32(0);
      if (value == 0) return;
      const bool by_ordinal = value >> (8 * pointer_size_ - 1) != 0;
      linkage_.imports.push_back({.name = by_ordinal ? fmt::format("#{}", value & pe_imports::ordinal_mask)
                                                     : name_at(value + pe_imports::hint_size),
                                  .library = budget_.copy(library),
                                  .optional = delayed});
    }
  }

  ByteSource& source_;
  NameBudget budget_;
  std::uint64_t pointer_size_ = 8;
  std::vector<CoffSection> sections_;
  Linkage linkage_;
};

struct CoffObjectHeader {
  bool big = false;  // /bigobj has a longer header, and wider section numbers
  std::uint16_t machine = 0;
  std::uint64_t sections_at = 0;
  std::uint64_t section_count = 0;
  std::uint64_t symbols_at = 0;
  std::uint64_t symbol_count = 0;
  std::uint64_t symbol_size = 0;
};

CoffObjectHeader read_object_header(ByteSource& source) {
  const bool big = Bytes(source.read(0, sizeof bigobj_header::signature, "COFF header")).u32(0) ==
                   bigobj_header::signature;
  const std::string start = source.read(0, big ? bigobj_header::size : coff_header::size, "COFF header");
  const Bytes header(start);
  return {.big = big,
          .machine = header.u16(big ? bigobj_header::machine_at : coff_header::machine_at),
          .sections_at = start.size(),
          .section_count =
              big ? header.u32(bigobj_header::section_count_at) : header.u16(coff_header::section_count_at),
          .symbols_at = header.u32(big ? bigobj_header::symbols_at : coff_header::symbols_at),
          .symbol_count = header.u32(big ? bigobj_header::symbol_count_at : coff_header::symbol_count_at),
          .symbol_size = big ? coff_symbol::bigobj_size : coff_symbol::size};
}

class CoffObjectReader {
 public:
  explicit CoffObjectReader(ByteSource& source)
      : source_(source), budget_(source), header_(read_object_header(source)) {}

  Linkage read() {
    const std::string symbols =
        read_table(source_, header_.symbols_at, header_.symbol_size * header_.symbol_count, "symbol table");
    linkage_.role = Linkage::Role::object;
    linkage_.machine = coff_machine(header_.machine);
    read_sections();
    read_symbols(Bytes(symbols));
    return std::move(linkage_);
  }

 private:
  // The string table follows the symbols.
  std::string long_name(std::uint64_t offset) {
    const std::uint64_t table = header_.symbols_at + header_.symbol_size * header_.symbol_count;
    return budget_.copy(source_.c_string(table + offset, NameBudget::longest_name, "string table"));
  }

  void read_sections() {
    for (auto& [section, address] : read_coff_sections(source_, header_.sections_at, header_.section_count)) {
      if (section.name.starts_with('/') && all_digits(section.name.substr(1)))
        section.name = long_name(std::stoul(section.name.substr(1)));
      if (section.name == ".drectve" && linkage_.needed.empty())
        read_directives(budget_.spend(source_.read_up_to(section.offset, std::min(section.size, 64 * kib))));
      linkage_.sections.push_back(std::move(section));
    }
  }

  // The libraries that `/DEFAULTLIB:"MSVCRT"` asks the linker for.
  void read_directives(std::string_view text) {
    constexpr std::string_view option = "defaultlib:";  // after `/` or `-`
    for (const std::string& word : split(replace_all(text, "\"", ""), " "))
      if (lower(word).substr(1).starts_with(option))
        linkage_.needed.push_back(word.substr(1 + option.size()));
  }

  void read_symbols(const Bytes& table) {
    constexpr std::string_view import_prefix = "__imp_";
    const std::uint64_t size = header_.symbol_size;
    for (std::uint64_t at = 0; at < table.size(); at += size) {
      const Bytes symbol = table.slice(at, size, "symbol");
      at += size * symbol.u8(size - coff_symbol::auxiliary_count_from_end);
      if (symbol.u8(size - coff_symbol::class_from_end) != coff_symbol::class_external) continue;
      std::string name = symbol.u32(0) == 0
                             ? long_name(symbol.u32(coff_symbol::long_name_at))
                             : std::string(padded_name(symbol.view().substr(0, coff_symbol::name_size)));
      const bool has_section =
          (header_.big ? symbol.u32(coff_symbol::section_at) : symbol.u16(coff_symbol::section_at)) != 0;
      // A common symbol has only a size.
      if (has_section || symbol.u32(coff_symbol::value_at) != 0)
        linkage_.exports.push_back(std::move(name));
      else
        linkage_.imports.push_back(
            {.name = name.substr(name.starts_with(import_prefix) ? import_prefix.size() : 0)});
    }
    std::ranges::sort(linkage_.exports);
  }

  ByteSource& source_;
  NameBudget budget_;
  CoffObjectHeader header_;
  Linkage linkage_;
};

}  // namespace

Linkage read_pe(ByteSource& source) {
  return PeReader(source).read();
}

Linkage read_coff(ByteSource& source) {
  return CoffObjectReader(source).read();
}

}  // namespace gpuwheel::binary
