// AMD's code outside a bundle: single code objects, and the kernel packs of its multi-architecture packages.
#include <map>

#include "base/bytes.h"
#include "base/value.h"
#include "binary/containers.h"
#include "binary/elf_format.h"

namespace gpuwheel::binary {
namespace {

// By EF_AMDGPU_MACH: https://llvm.org/docs/AMDGPUUsage.html#elf-code-object
const std::map<std::uint32_t, std::string_view>& amd_processors() {
  static const std::map<std::uint32_t, std::string_view> table = {
      {0x2A, "803"},        {0x2C, "900"},          {0x2D, "902"},          {0x2E, "904"},
      {0x2F, "906"},        {0x30, "908"},          {0x31, "909"},          {0x32, "90c"},
      {0x33, "1010"},       {0x34, "1011"},         {0x35, "1012"},         {0x36, "1030"},
      {0x37, "1031"},       {0x38, "1032"},         {0x39, "1033"},         {0x3D, "1035"},
      {0x3E, "1034"},       {0x3F, "90a"},          {0x40, "940"},          {0x41, "1100"},
      {0x42, "1013"},       {0x43, "1150"},         {0x44, "1103"},         {0x45, "1036"},
      {0x46, "1101"},       {0x47, "1102"},         {0x48, "1200"},         {0x49, "1250"},
      {0x4A, "1151"},       {0x4B, "941"},          {0x4C, "942"},          {0x4E, "1201"},
      {0x4F, "950"},        {0x51, "9-generic"},    {0x52, "10-1-generic"}, {0x53, "10-3-generic"},
      {0x54, "11-generic"}, {0x55, "1152"},         {0x58, "1153"},         {0x59, "12-generic"},
      {0x5A, "1251"},       {0x5B, "12-5-generic"}, {0x5F, "9-4-generic"}};
  return table;
}

// The feature's part of a target id, such as `:xnack-`, from the low two of `bits`.
std::string amd_feature(std::string_view name, std::uint32_t bits) {
  enum Setting : std::uint32_t { unsupported, either, off, on };
  const std::uint32_t setting = bits & 0b11;
  return setting == unsupported || setting == either ? ""
                                                     : fmt::format(":{}{}", name, setting == off ? '-' : '+');
}

}  // namespace

std::optional<Arch> code_object_target(const Bytes& header) {
  constexpr std::uint32_t processor_mask = 0xFF;
  constexpr int xnack_shift = 8;
  constexpr int sramecc_shift = 10;
  constexpr std::uint8_t abi_of_version_4 = 2;
  const std::uint32_t flags = header.u32(elf_header::flags_at);
  const auto processor = amd_processors().find(flags & processor_mask);
  if (processor == amd_processors().end()) return std::nullopt;
  Arch arch{.gfx = fmt::format("gfx{}", processor->second)};
  // Before version 4 of the code object, a feature could not be left open.
  if (header.u8(elf_header::abi_version_at) >= abi_of_version_4)
    arch.gfx += amd_feature("sramecc", flags >> sramecc_shift) + amd_feature("xnack", flags >> xnack_shift);
  return arch;
}

// The header of a kernel pack points to its table of contents, which is a MessagePack map.
Container read_kernel_pack(ByteSource& source) {
  constexpr std::uint64_t table_offset_at = 8;
  constexpr std::uint64_t most_table_bytes = 16 * mib;
  const std::uint64_t table =
      Bytes(source.read(table_offset_at, sizeof(std::uint64_t), "kernel pack")).u64(0);
  const std::optional<Strings> targets =
      msgpack_strings(source.read_up_to(table, most_table_bytes), "gfx_arches");
  Container container{.state = Container::State::broken};
  if (!targets || targets->size() > most_images_in_container) return container;
  for (const std::string& target : *targets) {
    const auto arch = Arch::parse(target);
    if (!arch || !arch->is_amd()) return container;
    container.fatbin.images.push_back(
        {.code = {DeviceCode::Kind::amdgpu, *arch}, .size = source.size() / targets->size()});
  }
  container.state = Container::State::whole;
  return container;
}

}  // namespace gpuwheel::binary
