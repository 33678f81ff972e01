// The GPUs of this machine.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/arch.h"
#include "model/version.h"
#include "platform/variables.h"

namespace gpuwheel::toolchain {

struct Gpu {
  std::string name;  // NVIDIA GeForce RTX 3090; may be empty for AMD
  Arch arch;
};

struct MachineGpus {
  std::vector<Gpu> gpus;
  Version nvidia_driver;  // empty without one

  Archs archs() const;  // each once, both vendors
};

// Never throws, and starts no process where no GPU tool is installed.
MachineGpus find_gpus(const Variables& variables = Variables::inherited());

// The readers behind find_gpus(): `nvidia-smi --query-gpu=name,driver_version,compute_cap
// --format=csv,noheader`, the output of hipInfo, rocminfo or amdgpu-arch, and Linux's
// /sys/class/kfd/kfd/topology/nodes.
MachineGpus read_nvidia_smi(std::string_view output);
std::vector<Gpu> read_amd_tool(std::string_view output);
std::vector<Gpu> read_kfd_nodes(const Path& folder);

}  // namespace gpuwheel::toolchain
