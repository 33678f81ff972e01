#include "binary/binary.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "base/bytes.h"
#include "base/error.h"
#include "binary/containers.h"
#include "binary/pe_format.h"

namespace gpuwheel::binary {
namespace {

constexpr std::string_view ar_magic = "!<arch>\n";
constexpr std::uint64_t most_device_sections = 1000;

bool looks_like_pe(ByteSource& source, const Bytes& start) {
  return start.view().starts_with("MZ") && start.has(pe_start::signature_offset_at, sizeof(std::uint32_t)) &&
         source.read_up_to(start.u32(pe_start::signature_offset_at), pe_start::signature.size()) ==
             pe_start::signature;
}

bool looks_like_coff(const Bytes& start) {
  if (!start.has(0, coff_header::size)) return false;
  // Import stubs and /GL objects begin as /bigobj does, with another class id.
  if (start.u32(0) == bigobj_header::signature)
    return start.u16(bigobj_header::version_at) >= 2 &&
           start.u32(bigobj_header::class_id_at) == bigobj_header::class_id_start;
  const std::uint16_t machine = start.u16(coff_header::machine_at);
  return (machine == coff_header::machine_x64 || machine == coff_header::machine_arm64 ||
          machine == coff_header::machine_x86) &&
         start.u16(coff_header::optional_size_at) == 0;
}

// A linked PE file cuts the names of its sections to eight characters.
bool is_section(const Section& section, std::string_view name) {
  return section.name == name || section.name == name.substr(0, coff_section::name_size);
}

// Marks relocatable and unlisted code, and refuses damage in a section that is meant for device code.
void apply_sections(DeviceScan& scan, Binary& binary) {
  std::uint64_t device_sections = 0;
  for (const Section& section : binary.linkage.sections) {
    if (includes({".rocm_kpack_ref", ".kpackrf"}, section.name) || is_section(section, ".llvm.offloading"))
      binary.unlisted_device_code = true;
    const bool relocatable = is_section(section, "__nv_relfatbin");
    if (!relocatable && !is_section(section, ".nv_fatbin") && !is_section(section, ".hip_fatbin")) continue;
    if (++device_sections > most_device_sections)
      throw Error::usage(fmt::format("it has more than {} sections of device code", most_device_sections));
    const auto inside = [&](std::uint64_t offset) { return offset - section.offset < section.size; };
    if (std::ranges::any_of(scan.broken, inside))
      throw Error::usage(
          fmt::format("the device code in its section {} is cut short or damaged", section.name));
    for (Fatbin& fatbin : scan.fatbins) fatbin.relocatable |= relocatable && inside(fatbin.offset);
  }
}

std::uint64_t largest_image_read(Depth depth) {
  if (depth == Depth::all_kernels) return 2048 * mib;
  return depth == Depth::kernels ? 96 * mib : 0;
}

template <typename Item>
void move_all(std::vector<Item>& from, std::vector<Item>& to) {
  std::ranges::move(from, std::back_inserter(to));
}

void add_object(Binary& library, Binary object) {
  library.unlisted_device_code |= object.unlisted_device_code;
  if (library.linkage.machine.empty()) library.linkage.machine = object.linkage.machine;
  move_all(object.fatbins, library.fatbins);
  move_all(object.linkage.imports, library.linkage.imports);
  move_all(object.linkage.needed, library.linkage.needed);
}

Binary read_static_library(ByteSource& source, Depth depth) {
  Binary library{.format = Format::ar, .linkage = {.role = Linkage::Role::object}};
  visit_archive_members(source, [&](std::uint64_t /*offset*/, ByteSource& member) {
    const auto format = recognise(member, ".obj");
    if (format == Format::elf || format == Format::coff)
      add_object(library, read_binary(member, *format, depth));
  });
  Strings& needed = library.linkage.needed;
  sort_unique(needed);
  return library;
}

}  // namespace

std::string_view format_name(Format format) {
  constexpr std::array<std::string_view, 6> names = {"elf", "pe", "coff", "ar", "fatbin", "kpack"};
  return names.at(static_cast<std::size_t>(format));
}

std::optional<Format> recognise(ByteSource& source, std::string_view name) {
  const std::string start = source.read_up_to(0, 64);
  if (start.starts_with(elf_magic)) return Format::elf;
  if (start.starts_with(ar_magic)) return Format::ar;
  if (looks_like_pe(source, Bytes(start))) return Format::pe;
  for (const std::string_view magic : {fatbin_magic, bundle_magic, packed_bundle_magic})
    if (start.starts_with(magic)) return Format::fatbin;
  const std::string lowered = lower(name);
  if (lowered.ends_with(".kpack") && start.starts_with(kernel_pack_magic)) return Format::kpack;
  if ((lowered.ends_with(".obj") || lowered.ends_with(".o")) && looks_like_coff(Bytes(start)))
    return Format::coff;
  return std::nullopt;
}

Binary read_binary(ByteSource& source, Format format, Depth depth) {
  if (format == Format::ar) return read_static_library(source, depth);
  Binary binary{.format = format};
  if (format == Format::kpack) {
    Container pack = read_kernel_pack(source);
    if (pack.state != Container::State::whole) throw Error::usage("the kernel pack is cut short or damaged");
    binary.fatbins.push_back(std::move(pack.fatbin));
    return binary;
  }
  DeviceScan scan;
  if (depth != Depth::linkage) scan = scan_device_code(source, largest_image_read(depth));
  if (format == Format::elf) binary.linkage = read_elf(source);
  if (format == Format::pe) binary.linkage = read_pe(source);
  if (format == Format::coff) binary.linkage = read_coff(source);
  if (format == Format::fatbin && !scan.broken.empty())
    throw Error::usage("the device code is cut short or damaged");
  apply_sections(scan, binary);
  binary.fatbins = std::move(scan.fatbins);
  return binary;
}

void visit_archive_members(ByteSource& source,
                           const std::function<void(std::uint64_t offset, ByteSource& member)>& visit) {
  constexpr std::uint64_t header_size = 60;
  constexpr std::size_t size_at = 48;
  constexpr std::size_t size_digits = 10;
  for (std::uint64_t at = ar_magic.size(); at < source.size(); at += at % 2) {
    const std::string header = source.read(at, header_size, "static library");
    const auto size = parse_integer(trim(header.substr(size_at, size_digits)));
    if (!size || *size < 0 || !header.ends_with("`\n")) throw Error::usage("the static library is damaged");
    SliceSource member(source, at + header_size, static_cast<std::uint64_t>(*size), "static library");
    // The tables of symbols and of long names are called `/`, `//` and `/SYM64/`.
    if (header[0] != '/' || is_digit(header[1])) visit(at + header_size, member);
    at += header_size + member.size();
  }
}

}  // namespace gpuwheel::binary
