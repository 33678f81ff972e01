// Reads a binary of either system, on either system.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "binary/device_code.h"
#include "binary/linkage.h"

namespace gpuwheel::binary {

// `fatbin` is device code in a file of its own: a fatbin or a HIP bundle. `kpack` is AMD's kernel pack.
enum class Format { elf, pe, coff, ar, fatbin, kpack };

std::string_view format_name(Format format);

struct Binary {
  Format format = Format::elf;
  Linkage linkage;  // of a static library, that of all its objects
  std::vector<Fatbin> fatbins;
  // Its HIP code is in kernel packs, which are other files, or in LLVM's newer offload format.
  bool unlisted_device_code = false;
};

// By the first bytes. A COFF object has no magic number and a kernel pack a weak one, so `name` counts too.
std::optional<Format> recognise(ByteSource& source, std::string_view name);

// `kernels` passes over huge cubins, which `all_kernels` spends the memory on.
enum class Depth { linkage, device_code, kernels, all_kernels };

// Throws a usage error on damage.
Binary read_binary(ByteSource& source, Format format, Depth depth);

}  // namespace gpuwheel::binary
