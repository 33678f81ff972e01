#include <algorithm>
#include <map>

#include "base/bytes.h"
#include "base/error.h"
#include "binary/elf_file.h"

namespace gpuwheel::binary {
namespace {

std::string elf_machine(std::uint16_t number) {
  static const std::map<std::uint16_t, std::string> names = {{3, "i686"},
                                                             {21, "ppc64le"},
                                                             {40, "armv7l"},
                                                             {62, "x86_64"},
                                                             {183, "aarch64"},
                                                             {elf_header::machine_cuda, "cuda"},
                                                             {elf_header::machine_amdgpu, "amdgpu"},
                                                             {243, "riscv64"}};
  return names.contains(number) ? names.at(number) : "other";
}

void read_elf_dynamic(ElfFile& elf, Linkage& linkage) {
  const std::string table = elf.contents(ElfSection::dynamic);
  const Bytes bytes(table);
  for (std::uint64_t at = 0; bytes.has(at, elf_dynamic::size) && bytes.u64(at) != elf_dynamic::end;
       at += elf_dynamic::size) {
    const std::uint64_t tag = bytes.u64(at);
    const std::uint64_t value = bytes.u64(at + elf_dynamic::value_at);
    const auto text = [&] { return elf.linked_string(ElfSection::dynamic, value); };
    if (tag == elf_dynamic::needed) linkage.needed.emplace_back(text());
    if (tag == elf_dynamic::soname) linkage.soname = text();
    if (tag == elf_dynamic::flags_1 && (value & elf_dynamic::pie_flag) != 0)
      linkage.role = Linkage::Role::program;
    if (tag == elf_dynamic::rpath || tag == elf_dynamic::runpath)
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
  walk_elf_list(defined, 0, elf_version::definition_next_at, [&](std::uint64_t at) {
    linkage.versions.emplace_back(
        elf.linked_string(ElfSection::version_definitions,
                          defined.u32(at + defined.u32(at + elf_version::definition_names_at))));
  });

  std::map<std::uint16_t, VersionNeed> numbered;
  const std::string table = elf.contents(ElfSection::version_needs);
  const Bytes needs(table, "ELF version table");
  const auto text = [&](std::uint64_t at) {
    return std::string(elf.linked_string(ElfSection::version_needs, needs.u32(at)));
  };
  walk_elf_list(needs, 0, elf_version::file_next_at, [&](std::uint64_t file) {
    walk_elf_list(needs, file + needs.u32(file + elf_version::file_needs_at), elf_version::need_next_at,
                  [&](std::uint64_t at) {
                    linkage.version_needs.push_back(
                        {text(file + elf_version::file_name_at), text(at + elf_version::need_name_at)});
                    numbered[needs.u16(at + elf_version::need_number_at)] = linkage.version_needs.back();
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
  const std::string start = source.read(0, elf_header::machine_at + sizeof(std::uint16_t), "ELF header");
  const Bytes header(start);
  Linkage linkage{.machine = elf_machine(header.u16(elf_header::machine_at))};
  const bool gpu = linkage.machine == "cuda" || linkage.machine == "amdgpu";
  if (gpu || header.u8(elf_header::class_at) != elf_header::class_64 ||
      header.u8(elf_header::byte_order_at) != elf_header::little_endian)
    return linkage;
  ElfFile elf(source);
  if (elf.sections().empty()) return linkage;
  const std::uint16_t type = header.u16(elf_header::type_at);
  linkage.role = type == elf_header::type_shared ? Linkage::Role::library : Linkage::Role::program;
  if (type == elf_header::type_object) linkage.role = Linkage::Role::object;
  linkage.sections = elf.named_sections();
  read_elf_dynamic(elf, linkage);
  read_elf_symbols(elf, linkage, NameBudget(source));
  return linkage;
}

}  // namespace gpuwheel::binary
