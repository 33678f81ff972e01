// Reads a binary of either system, on either system.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "binary/device_code.h"
#include "binary/linkage.h"

namespace gpuwheel::binary {

// `fatbin` is device code in a file of its own: a fatbin or a HIP bundle.
enum class Format { elf, pe, coff, ar, fatbin };

std::string_view format_name(Format format);

struct Binary {
  Format format = Format::elf;
  Linkage linkage;  // of a static library, that of all its objects
  std::vector<Fatbin> fatbins;
  // Its HIP code is in AMD's kernel packs, or in LLVM's newer offload format. Neither is read.
  bool unlisted_device_code = false;
};

// By the first bytes. A COFF object has no magic number, so its `name` must end like that of one.
std::optional<Format> recognise(ByteSource& source, std::string_view name);

enum class Depth { linkage, device_code, kernels };

// Throws a usage error on damage.
Binary read_binary(ByteSource& source, Format format, Depth depth);

}  // namespace gpuwheel::binary
