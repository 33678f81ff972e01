// NVIDIA does not document the fatbin. These offsets come from the output of nvcc 11.8 to 13.0.
#include <map>
#include <set>
#include <utility>

#include "base/bytes.h"
#include "base/error.h"
#include "binary/containers.h"
#include "binary/cubin.h"
#include "binary/elf_format.h"
#include "io/compression.h"

namespace gpuwheel::binary {
namespace {

// A fatbin is this header and then its entries.
namespace fatbin_header {
constexpr std::uint64_t size = 16;
constexpr std::uint64_t version_at = 4;
constexpr std::uint64_t header_size_at = 6;
constexpr std::uint64_t entries_size_at = 8;
}  // namespace fatbin_header

// An entry is this header and then its payload, which is one image.
namespace entry_header {
constexpr std::uint64_t shortest = 48;
constexpr std::uint64_t with_unpacked_size = 64;  // the size of a header that has that field
constexpr std::uint64_t kind_at = 0;
constexpr std::uint64_t header_size_at = 4;
constexpr std::uint64_t payload_size_at = 8;
constexpr std::uint64_t packed_size_at = 16;
constexpr std::uint64_t ptx_minor_at = 24;
constexpr std::uint64_t ptx_major_at = 26;
constexpr std::uint64_t sm_at = 28;
constexpr std::uint64_t flags_at = 40;
constexpr std::uint64_t unpacked_size_at = 56;
enum Kind : std::uint16_t { ptx = 1, cubin = 2, lto = 8 };
}  // namespace entry_header

constexpr std::uint32_t largest_sm = 9999;
constexpr std::size_t most_ptx_compared = 32;

constexpr std::uint64_t lz4_flag = 0x2000;
constexpr std::uint64_t zstd_flag = 0x8000;
constexpr std::uint64_t chip_flag = 0x100000;
constexpr std::uint64_t family_flag = 0x200000;

struct FatbinEntry {
  std::optional<Image> image;  // none for a kind that is not known
  std::uint64_t payload = 0;
  std::uint64_t payload_size = 0;
  std::uint64_t packed_size = 0;
  std::uint64_t unpacked_size = 0;
  std::uint64_t flags = 0;
};

std::optional<DeviceCode::Kind> entry_kind(std::uint16_t kind) {
  if (kind == entry_header::ptx) return DeviceCode::Kind::ptx;
  if (kind == entry_header::cubin) return DeviceCode::Kind::sass;
  if (kind == entry_header::lto) return DeviceCode::Kind::lto;
  return std::nullopt;
}

std::optional<FatbinEntry> read_fatbin_entry(ByteSource& source, std::uint64_t at, std::uint64_t end) {
  if (end - at < entry_header::shortest) return std::nullopt;
  const std::string header = source.read_up_to(at, entry_header::with_unpacked_size);
  const Bytes bytes(header);
  const std::uint64_t header_size = bytes.u32(entry_header::header_size_at);
  const std::uint64_t payload_size = bytes.u64(entry_header::payload_size_at);
  if (header_size < entry_header::shortest || header_size > end - at || payload_size > end - at - header_size)
    return std::nullopt;
  FatbinEntry entry{.payload = at + header_size,
                    .payload_size = payload_size,
                    .packed_size = bytes.u32(entry_header::packed_size_at),
                    .unpacked_size = header_size >= entry_header::with_unpacked_size
                                         ? bytes.u64(entry_header::unpacked_size_at)
                                         : 0,
                    .flags = bytes.u64(entry_header::flags_at)};
  const auto kind = entry_kind(bytes.u16(entry_header::kind_at));
  if (!kind) return entry;
  if (bytes.u32(entry_header::sm_at) > largest_sm) return std::nullopt;
  Arch arch{.sm = static_cast<int>(bytes.u32(entry_header::sm_at))};
  if ((entry.flags & family_flag) != 0) arch.suffix = 'f';
  if ((entry.flags & chip_flag) != 0) arch.suffix = 'a';
  entry.image = {.code = {*kind, arch},
                 .size = header_size + entry.payload_size,
                 .ptx_version = kind == DeviceCode::Kind::ptx ? 10 * bytes.u16(entry_header::ptx_major_at) +
                                                                    bytes.u16(entry_header::ptx_minor_at)
                                                              : 0};
  return entry;
}

// Nothing when the image is too large or cannot be understood.
std::optional<Kernels> read_entry_kernels(ByteSource& source, const FatbinEntry& entry,
                                          CubinBuffers& buffers) {
  const bool packed = (entry.flags & (lz4_flag | zstd_flag)) != 0;
  const std::uint64_t limit = std::max(buffers.limit, std::exchange(buffers.first, false) ? 8 * mib : 0);
  if (entry.payload_size > limit) return std::nullopt;
  if (packed && (entry.packed_size > entry.payload_size ||
                 entry.unpacked_size > std::min(limit, buffers.unpacking_left)))
    return std::nullopt;
  source.read_into(packed ? buffers.packed : buffers.cubin, entry.payload,
                   packed ? entry.packed_size : entry.payload_size, "cubin");
  try {
    if (packed) {
      buffers.unpacking_left -= entry.unpacked_size;
      buffers.cubin.resize(entry.unpacked_size);
      const auto unpack = (entry.flags & zstd_flag) != 0 ? unpack_zstd : unpack_lz4_block;
      buffers.cubin.resize(unpack(buffers.packed, buffers.cubin));
    }
    if (entry.image->code.kind == DeviceCode::Kind::ptx) return read_ptx_kernels(buffers.cubin);
    return read_kernels(buffers.cubin, entry.image->code.arch.sm);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// From ABI version 8 on, the header no longer tells sm_90a from sm_90.
Arch cubin_target(const Bytes& header) {
  constexpr std::uint32_t sm_mask = 0xFF;
  constexpr int new_sm_shift = 8;
  constexpr std::uint32_t old_chip_flag = 0x800;
  const std::uint32_t flags = header.u32(elf_header::flags_at);
  const bool old_layout = header.u8(elf_header::abi_version_at) < new_cubin_abi;
  return {.sm = static_cast<int>((old_layout ? flags : flags >> new_sm_shift) & sm_mask),
          .suffix = old_layout && (flags & old_chip_flag) != 0 ? 'a' : '\0'};
}

}  // namespace

Container read_fatbin(ByteSource& source, std::uint64_t offset, CubinBuffers& buffers) {
  const std::string header = source.read_up_to(offset, fatbin_header::size);
  const Bytes bytes(header);
  if (header.size() < fatbin_header::size || bytes.u16(fatbin_header::version_at) != 1 ||
      bytes.u16(fatbin_header::header_size_at) != fatbin_header::size)
    return {};
  Container container{.state = Container::State::broken, .end = offset + fatbin_header::size};
  if (!source.has(container.end, bytes.u64(fatbin_header::entries_size_at))) return container;

  KernelComparison comparison;
  // PTX says nothing new beside the cubin that was made from that PTX, and the two come in either order.
  std::set<Arch> cubins;
  std::map<DeviceCode, std::optional<Kernels>> ptx_kernels;
  const std::uint64_t end = container.end + bytes.u64(fatbin_header::entries_size_at);
  for (std::uint64_t count = 0; container.end < end; ++count) {
    const auto entry = read_fatbin_entry(source, container.end, end);
    if (!entry || count == most_images_in_container) return container;
    container.end = entry->payload + entry->payload_size;
    if (!entry->image) continue;
    container.fatbin.images.push_back(*entry->image);
    container.fatbin.zstd |= (entry->flags & zstd_flag) != 0;
    const DeviceCode& code = entry->image->code;
    if (code.kind == DeviceCode::Kind::ptx && buffers.reads_ptx && !cubins.contains(code.arch) &&
        ptx_kernels.size() < most_ptx_compared)
      ptx_kernels[code] = read_entry_kernels(source, *entry, buffers);
    if (code.kind != DeviceCode::Kind::sass) continue;
    cubins.insert(code.arch);
    const std::optional<Kernels> kernels = read_entry_kernels(source, *entry, buffers);
    comparison.add(code, kernels);
    if (kernels && container.fatbin.toolkit.empty())
      container.fatbin.toolkit = toolkit_of_cubin(buffers.cubin);
  }
  for (const auto& [code, kernels] : ptx_kernels)
    if (!cubins.contains(code.arch)) comparison.add(code, kernels);
  comparison.conclude(container.fatbin);
  container.state = Container::State::whole;
  return container;
}

Container read_lone_image(ByteSource& source, std::uint64_t offset) {
  const std::string header = source.read_up_to(offset, elf_header::size);
  const Bytes bytes(header);
  if (header.size() < elf_header::size || bytes.u8(elf_header::class_at) != elf_header::class_64 ||
      bytes.u16(elf_header::section_size_at) != elf_section::size)
    return {};
  std::optional<Arch> arch;
  if (bytes.u16(elf_header::machine_at) == elf_header::machine_cuda) arch = cubin_target(bytes);
  if (bytes.u16(elf_header::machine_at) == elf_header::machine_amdgpu) arch = code_object_target(bytes);
  if (!arch) return {};
  // The two header tables come last, in either order.
  const std::uint64_t sections = bytes.u64(elf_header::sections_at);
  const std::uint64_t segments = bytes.u64(elf_header::segments_at);
  if (sections > source.size() || segments > source.size()) return {};
  const std::uint64_t size = std::max(sections + elf_section::size * bytes.u16(elf_header::section_count_at),
                                      segments + std::uint64_t{bytes.u16(elf_header::segment_size_at)} *
                                                     bytes.u16(elf_header::segment_count_at));
  if (size < header.size() || !source.has(offset, size)) return {};
  const DeviceCode code{arch->is_amd() ? DeviceCode::Kind::amdgpu : DeviceCode::Kind::sass, *arch};
  return {.state = Container::State::whole,
          .end = offset + size,
          .fatbin = {.images = {{.code = code, .size = size}}, .lone_image = true}};
}

}  // namespace gpuwheel::binary
