// Clang's offload bundles, which hold HIP code: https://clang.llvm.org/docs/ClangOffloadBundler.html
#include "base/bytes.h"
#include "base/error.h"
#include "binary/containers.h"
#include "io/compression.h"

namespace gpuwheel::binary {
namespace {

// A bundle is its magic number and a count, and then the entries. Each entry's header is followed by its id.
constexpr std::uint64_t bundle_header_size = 32;
constexpr std::uint64_t bundle_count_at = 24;
constexpr std::uint64_t bundle_entry_size = 24;
constexpr std::uint64_t bundle_code_offset_at = 0;
constexpr std::uint64_t bundle_code_size_at = 8;
constexpr std::uint64_t bundle_id_size_at = 16;
constexpr std::uint64_t longest_bundle_id = 256;

// A compressed bundle has one or two sizes after these fields, by its version.
constexpr std::uint64_t packed_version_at = 4;
constexpr std::uint64_t packed_method_at = 6;
constexpr std::uint64_t packed_sizes_at = 8;
constexpr std::uint64_t longest_packed_header = 32;
constexpr std::uint16_t packed_method_zstd = 1;  // 0 is zlib

// The target in an id such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`. Nothing for the host's entry.
std::optional<Arch> bundle_target(std::string_view id) {
  const std::size_t start = id.find("-gfx");
  return start == std::string_view::npos ? std::nullopt : Arch::parse(id.substr(start + 1));
}

// `room` is how long the bundle may be, which for an unpacked beginning is more than `source` holds.
Container read_bundle_entries(ByteSource& source, std::uint64_t offset, std::uint64_t room) {
  const std::string header = source.read_up_to(offset, bundle_header_size);
  if (header.size() < bundle_header_size || !header.starts_with(bundle_magic)) return {};
  const std::uint64_t count = Bytes(header).u64(bundle_count_at);
  // The HIP runtime holds the magic number as a plain string.
  if (count == 0 || count > most_images_in_container) return {};

  Container container{.state = Container::State::broken, .end = offset + bundle_header_size};
  std::uint64_t size = 0;
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::string entry = source.read_up_to(container.end, bundle_entry_size + longest_bundle_id);
    const Bytes bytes(entry);
    if (!bytes.has(0, bundle_entry_size)) return container;
    const std::uint64_t id_size = bytes.u64(bundle_id_size_at);
    if (!bytes.has(bundle_entry_size, id_size)) return container;
    const std::uint64_t code_offset = bytes.u64(bundle_code_offset_at);
    const std::uint64_t code_size = bytes.u64(bundle_code_size_at);
    if (code_offset > room || code_size > room - code_offset) return container;
    container.end += bundle_entry_size + id_size;
    size = std::max(size, code_offset + code_size);
    if (const auto arch = bundle_target(entry.substr(bundle_entry_size, id_size)); arch && code_size > 0)
      container.fatbin.images.push_back({.code = {DeviceCode::Kind::amdgpu, *arch}, .size = code_size});
  }
  container.end = std::max(container.end, offset + size);
  container.state = Container::State::whole;
  return container;
}

struct PackedBundleHeader {
  std::uint64_t size = 0;
  std::uint64_t total_size = 0;  // version 1 does not say
  std::uint64_t unpacked_size = 0;
  bool zstd = false;
};

std::optional<PackedBundleHeader> read_packed_header(const Bytes& bytes) {
  if (!bytes.has(0, longest_packed_header) || bytes.u16(packed_method_at) > packed_method_zstd)
    return std::nullopt;
  const bool zstd = bytes.u16(packed_method_at) == packed_method_zstd;
  const std::uint16_t version = bytes.u16(packed_version_at);
  const auto size32 = [&](std::uint64_t index) {
    return bytes.u32(packed_sizes_at + index * sizeof(std::uint32_t));
  };
  const auto size64 = [&](std::uint64_t index) {
    return bytes.u64(packed_sizes_at + index * sizeof(std::uint64_t));
  };
  if (version == 1) return PackedBundleHeader{.size = 20, .unpacked_size = size32(0), .zstd = zstd};
  if (version == 2)
    return PackedBundleHeader{.size = 24, .total_size = size32(0), .unpacked_size = size32(1), .zstd = zstd};
  if (version == 3)
    return PackedBundleHeader{.size = 32, .total_size = size64(0), .unpacked_size = size64(1), .zstd = zstd};
  return std::nullopt;
}

}  // namespace

Container read_bundle(ByteSource& source, std::uint64_t offset) {
  return read_bundle_entries(source, offset, source.size() - offset);
}

Container read_packed_bundle(ByteSource& source, std::uint64_t offset) {
  const auto header = read_packed_header(Bytes(source.read_up_to(offset, longest_packed_header)));
  if (!header) return {};
  const bool sized = header->total_size != 0;
  if (sized && (header->total_size < header->size || !source.has(offset, header->total_size)))
    return {.state = Container::State::broken};

  // The list of targets comes first, so one zstd block of at most 128 KiB is all that must be unpacked.
  const std::uint64_t wanted = std::min(sized ? header->total_size - header->size : UINT64_MAX, 132 * kib);
  const std::string packed = source.read_up_to(offset + header->size, wanted);
  std::string beginning(std::min(header->unpacked_size, 32 * kib), '\0');
  try {
    beginning.resize((header->zstd ? unpack_zstd : unpack_zlib)(packed, beginning));
  } catch (const Error&) {
    return {.state = Container::State::broken};
  }
  MemorySource plain(beginning);
  Container container = read_bundle_entries(plain, 0, header->unpacked_size);
  if (container.state != Container::State::whole) return {.state = Container::State::broken};
  container.end = offset + std::max(header->total_size, header->size);
  if (!sized) return container;
  const double share = static_cast<double>(header->total_size) / static_cast<double>(header->unpacked_size);
  for (Image& image : container.fatbin.images)
    image.size = static_cast<std::uint64_t>(static_cast<double>(image.size) * share);
  return container;
}

}  // namespace gpuwheel::binary
