// The readers behind scan_device_code(). Each starts at a magic number.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "binary/device_code.h"

namespace gpuwheel::binary {

constexpr std::string_view fatbin_magic = "\x50\xED\x55\xBA";
constexpr std::string_view bundle_magic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view packed_bundle_magic = "CCOB";
constexpr std::string_view kernel_pack_magic = "KPAK";
constexpr std::string_view elf_magic = "\177ELF";

// From this ABI version on, a cubin's header has another layout of its flags, and no toolkit version.
constexpr std::uint8_t new_cubin_abi = 8;

// nvcc and clang write at most a few dozen.
constexpr std::uint64_t most_images_in_container = 4096;

struct Container {
  // `not_a_container`: other data holds the magic number by chance.
  enum class State { not_a_container, broken, whole };
  State state = State::not_a_container;
  std::uint64_t end = 0;  // where the search goes on; 0 for right after the magic number
  Fatbin fatbin{};
};

// Memory that is used again from one cubin to the next.
struct CubinBuffers {
  std::uint64_t limit = 0;           // the kernels of a larger cubin are not read
  std::uint64_t unpacking_left = 0;  // for the whole file, so that a small file cannot cost much time
  bool reads_ptx = false;
  bool first = true;  // the first cubin is read up to a larger size, to learn the toolkit
  std::string packed;
  std::string cubin;
};

Container read_fatbin(ByteSource& source, std::uint64_t offset, CubinBuffers& buffers);
// A cubin, or one of AMD's code objects.
Container read_lone_image(ByteSource& source, std::uint64_t offset);
Container read_bundle(ByteSource& source, std::uint64_t offset);
Container read_packed_bundle(ByteSource& source, std::uint64_t offset);
// A kernel pack is always a file of its own.
Container read_kernel_pack(ByteSource& source);

// From the ELF header of one of AMD's code objects. Nothing for a processor that is not known.
std::optional<Arch> code_object_target(const Bytes& header);

}  // namespace gpuwheel::binary
