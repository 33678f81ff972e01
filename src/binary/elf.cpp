#include <algorithm>
#include <map>

#include "base/bytes.h"
#include "base/error.h"
#include "binary/elf_file.h"

namespace gpuwheel::binary {
namespace {

std::string elf_machine(std::uint16_t number) {
  static const std::map<std::uint16_t, std::string> names = {
      {3, "i686"},      {21, "ppc64le"}, {40, "armv7l"},  {62, "x86_64"},
      {183, "aarch64"}, {190, "cuda"},   {224, "amdgpu"}, {243, "riscv64"}};
  return names.contains(number) ? names.at(number) : "other";
}

void read_elf_dynamic(ElfFile& elf, Linkage& linkage) {
  enum Tag : std::uint64_t { end = 0, needed = 1, soname = 14, rpath = 15, runpath = 29, flags = 0x6FFFFFFB };
  constexpr std::uint64_t pie_flag = 0x8000000;
  const std::string table = elf.contents(ElfSection::dynamic);
  const Bytes bytes(table);
  for (std::uint64_t at = 0; bytes.has(at, 16) && bytes.u64(at) != end; at += 16) {
    const std::uint64_t tag = bytes.u64(at);
    const auto text = [&] { return elf.linked_string(ElfSection::dynamic, bytes.u64(at + 8)); };
    if (tag == needed) linkage.needed.emplace_back(text());
    if (tag == soname) linkage.soname = text();
    if (tag == flags && (bytes.u64(at + 8) & pie_flag) != 0) linkage.role = Linkage::Role::program;
    if (tag == rpath || tag == runpath)
      for (std::string& path : split(text().substr(0, 64 * kib), ":"))
        linkage.run_paths.push_back(std::move(path));
  }
}

// Calls `visit` for each entry of a list in which the field at `next` is the distance to the next one.
void walk_elf_list(const Bytes& table, std::uint64_t at, std::uint64_t next,
                   const std::function<void(std::uint64_t at)>& visit) {
  std::uint64_t count = 0;
  for (bool more = table.size() > 0; more; at += table.u32(at + next)) {
    if (++count > 1000) throw Error::usage("an ELF version table has more than 1000 entries");
    visit(at);
    more = table.u32(at + next) != 0;
  }
}

// Returns the needs by the numbers that symbols use for them.
std::map<std::uint16_t, VersionNeed> read_elf_versions(ElfFile& elf, Linkage& linkage) {
  const std::string definitions = elf.contents(ElfSection::version_definitions);
  const Bytes defined(definitions, "ELF version table");
  walk_elf_list(defined, 0, 16, [&](std::uint64_t at) {
    linkage.versions.emplace_back(
        elf.linked_string(ElfSection::version_definitions, defined.u32(at + defined.u32(at + 12))));
  });

  std::map<std::uint16_t, VersionNeed> numbered;
  const std::string table = elf.contents(ElfSection::version_needs);
  const Bytes needs(table, "ELF version table");
  const auto text = [&](std::uint64_t at) {
    return std::string(elf.linked_string(ElfSection::version_needs, needs.u32(at)));
  };
  walk_elf_list(needs, 0, 12, [&](std::uint64_t file) {
    walk_elf_list(needs, file + needs.u32(file + 8), 12, [&](std::uint64_t at) {
      linkage.version_needs.push_back({text(file + 4), text(at + 8)});
      numbered[needs.u16(at + 6)] = linkage.version_needs.back();
    });
  });
  return numbered;
}

void read_elf_symbols(ElfFile& elf, Linkage& linkage, NameBudget budget) {
  const auto needs = read_elf_versions(elf, linkage);
  const std::string table = elf.contents(ElfSection::symbol_versions);
  const Bytes versions(table);
  const bool object = linkage.role == Linkage::Role::object;
  elf.read_symbols(object ? ElfSection::symbols : ElfSection::dynamic_symbols, [&](const ElfSymbol& symbol) {
    if (symbol.is_local() || symbol.name.empty()) return;
    if (symbol.is_defined()) {
      linkage.exports.emplace_back(symbol.name);
      return;
    }
    Import& import =
        linkage.imports.emplace_back(Import{.name = std::string(symbol.name), .optional = symbol.is_weak()});
    const auto need =
        versions.has(2 * symbol.index, 2) ? needs.find(versions.u16(2 * symbol.index)) : needs.end();
    if (need == needs.end()) return;
    import.library = budget.copy(need->second.library);
    import.version = budget.copy(need->second.version);
  });
  std::ranges::sort(linkage.exports);
}

}  // namespace

Linkage read_elf(ByteSource& source) {
  const std::string start = source.read(0, 20, "ELF header");
  const Bytes header(start);
  Linkage linkage{.machine = elf_machine(header.u16(18))};
  const bool gpu = linkage.machine == "cuda" || linkage.machine == "amdgpu";
  if (gpu || header.u8(4) != 2 || header.u8(5) != 1) return linkage;
  ElfFile elf(source);
  if (elf.sections().empty()) return linkage;
  linkage.role = header.u16(16) == 3 ? Linkage::Role::library : Linkage::Role::program;
  if (header.u16(16) == 1) linkage.role = Linkage::Role::object;
  linkage.sections = elf.named_sections();
  read_elf_dynamic(elf, linkage);
  read_elf_symbols(elf, linkage, NameBudget(source));
  return linkage;
}

}  // namespace gpuwheel::binary
