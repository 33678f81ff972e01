// inspect/ says what a wheel, an archive or a folder holds, and on which GPUs that runs. A Module is the
// summary of one binary, which is enough to describe and check the binary.
//
//   needs.h      the glibc, torch and GPU runtime that a binary's imports ask for
//   reach.h      whether a set of binaries runs on a GPU
//   run_paths.h  finds and removes the run paths that lead into the build machine
//   describe.h   the output of `gpuwheel inspect`
//
// Invariants:
// - No binary is loaded or run.
// - A Module holds none of a binary's code, so a wheel of any size is described in little memory.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/os.h"
#include "binary/binary.h"
#include "inspect/needs.h"

namespace gpuwheel::inspect {

struct Tally {
  std::uint64_t images = 0;
  std::uint64_t bytes = 0;
};

// The runnable fatbins of one binary that hold the same codes.
struct Unit {
  DeviceCodes codes;
  bool singled_out = false;  // an image on its own, or kernels that name an architecture
  std::uint64_t fatbins = 0;
  std::string kernel;  // the name of one kernel, where kernels were read
};

struct Module {
  std::string path;
  std::uint64_t size = 0;
  binary::Format format = binary::Format::elf;
  binary::Linkage linkage;  // without sections, and without symbols unless they were asked for
  Needs needs;
  Strings python_modules;  // the first few names that have a PyInit_ function

  std::map<DeviceCode, Tally> device_code;
  std::vector<Unit> units;
  std::map<DeviceCode, binary::KernelGap> gaps;
  std::uint64_t fatbins_unread = 0;  // whose kernels could not be compared
  Version ptx_toolkit;               // the newest CUDA whose PTX it holds
  Version toolkit;                   // the same for PTX and cubins together
  bool zstd = false;
  bool unlisted_device_code = false;

  bool is_loaded() const;  // a shared library or a program, as opposed to an object
  Os os() const {
    return format == binary::Format::pe || format == binary::Format::coff ? Os::windows : Os::linux;
  }
  std::string file_name() const { return path.substr(path.rfind('/') + 1); }
};

using Modules = std::vector<Module>;

struct ReadOptions {
  binary::Depth depth = binary::Depth::device_code;
  bool keep_symbols = false;
};

// Nothing when `source` is not a binary. Throws a usage error on damage.
std::optional<Module> read_module(ByteSource& source, const std::string& path, const ReadOptions& options);
// The binaries of a wheel or other archive, of a folder, or the file itself. Throws a usage error.
Modules read_modules(const Path& path, const ReadOptions& options = {});

// Each device code that any of the modules holds.
DeviceCodes codes_of(const Modules& modules);

}  // namespace gpuwheel::inspect
