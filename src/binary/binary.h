// binary/ reads the binaries of either system, on either system, with no toolkit installed.
//
//   linkage.h      imports and exports, from ELF (elf_format.h) and from PE and COFF (pe_format.h)
//   device_code.h  the fatbins, cubins and HIP bundles in a file; containers.h has their readers
//   cubin.h        which kernels each architecture of a fatbin lacks
//   demangle.h     C++ names for messages
//
// Invariants:
// - Any input is safe. Every read goes through Bytes or a ByteSource, and damage throws a usage error.
// - No count or size in a file is trusted: each has a limit, so a small file cannot cost much time or memory.
// - A file is streamed, and never held in memory as a whole.
#pragma once

#include <functional>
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

// The files in a static library, each with its place in `source`.
void visit_archive_members(ByteSource& source,
                           const std::function<void(std::uint64_t offset, ByteSource& member)>& visit);

}  // namespace gpuwheel::binary
