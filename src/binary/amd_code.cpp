// AMD's code outside a bundle: single code objects, and the kernel packs of its multi-architecture packages.
#include <map>

#include "base/bytes.h"
#include "binary/containers.h"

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

// Two bits: not supported, either setting, off, on.
std::string amd_feature(std::string_view name, std::uint32_t bits) {
  return (bits & 2) == 0 ? "" : fmt::format(":{}{}", name, (bits & 1) == 0 ? '-' : '+');
}

}  // namespace

std::optional<Arch> code_object_target(const Bytes& header) {
  const std::uint32_t flags = header.u32(48);
  const auto processor = amd_processors().find(flags & 0xFF);
  if (processor == amd_processors().end()) return std::nullopt;
  Arch arch{.gfx = fmt::format("gfx{}", processor->second)};
  // Before version 4, which has the ABI number 2, a feature could not be left open.
  if (header.u8(8) >= 2) arch.gfx += amd_feature("sramecc", flags >> 10) + amd_feature("xnack", flags >> 8);
  return arch;
}

// Its table of contents is MessagePack, and has the list of targets ahead of the long lists of kernels.
Container read_kernel_pack(ByteSource& source) {
  constexpr std::string_view key = "\xAAgfx_arches";
  constexpr std::uint8_t short_list = 0x90;
  constexpr std::uint8_t long_list = 0xDC;
  constexpr std::uint8_t short_text = 0xA0;
  const std::string table = source.read_up_to(Bytes(source.read(8, 8, "kernel pack")).u64(0), 16 * kib);
  const Bytes bytes(table, "kernel pack");
  Container container{.state = Container::State::broken};
  if (!contains(table, key)) return container;
  std::uint64_t at = table.find(key) + key.size();
  const std::uint8_t list = bytes.u8(at++);
  if (list != long_list && (list & 0xF0) != short_list) return container;
  const int count = list == long_list ? bytes.u8(at) << 8 | bytes.u8(at + 1) : list & 15;
  at += list == long_list ? 2 : 0;
  for (int i = 0; i < count; ++i) {
    const std::uint8_t mark = bytes.u8(at);
    const std::string_view name = bytes.slice(at + 1, mark & 31, "kernel pack").view();
    const auto arch = Arch::parse(name);
    if ((mark & 0xE0) != short_text || !arch || !arch->is_amd()) return container;
    container.fatbin.images.push_back(
        {.code = {DeviceCode::Kind::amdgpu, *arch}, .size = source.size() / static_cast<unsigned>(count)});
    at += 1 + name.size();
  }
  container.state = Container::State::whole;
  return container;
}

}  // namespace gpuwheel::binary
