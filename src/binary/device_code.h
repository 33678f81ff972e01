// The GPU code in a file, found by its magic numbers. Section headers come last in an ELF file, and some
// libraries keep their code in .rodata, so the search does not go by sections.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/text.h"
#include "io/byte_source.h"
#include "model/coverage.h"
#include "model/version.h"

namespace gpuwheel::binary {

struct Image {
  DeviceCode code;
  std::uint64_t size = 0;  // in the file; for a compressed bundle, its share
  int ptx_version = 0;     // of the instruction set: 87 is 8.7
};

// The kernels that other images of a fatbin have, and this image lacks or has with an empty body.
struct KernelGap {
  DeviceCode code;
  std::uint64_t count = 0;
  Strings names;        // the first few
  bool silent = false;  // some missing kernel neither traps nor is named for an architecture
};

// One unit from which the driver picks an image: a fatbin, a HIP bundle, or an image on its own.
struct Fatbin {
  std::uint64_t offset = 0;
  std::vector<Image> images;
  bool lone_image = false;   // the program chooses when to load it
  bool relocatable = false;  // cannot run until it has been linked
  bool zstd = false;
  Version toolkit;  // the CUDA that made its cubins, where one was read

  bool no_kernels = false;
  bool kernels_unread = false;     // a cubin was too large, or of an unknown form
  bool kernels_name_arch = false;  // as in `gemm_sm80`
  std::string first_kernel;
  std::vector<KernelGap> gaps;

  DeviceCodes codes() const;
};

struct DeviceScan {
  std::vector<Fatbin> fatbins;
  // The offsets of magic numbers that no whole container follows. Outside a section for device code, that is
  // chance and not damage.
  std::vector<std::uint64_t> broken;
};

// One pass forwards, which compares the kernels of images up to `largest_image` bytes. Throws a usage error
// past the limits.
DeviceScan scan_device_code(ByteSource& source, std::uint64_t largest_image);

// Whether the name of a file or kernel singles out an architecture: `_qattn_sm89`, `gemm_gfx942`, `Hopper`.
bool names_architecture(std::string_view name);

}  // namespace gpuwheel::binary
