// Installs toolkits side by side in gpuwheel's home, with no administrator.
#pragma once

#include "toolchain/toolchain.h"

namespace gpuwheel::toolchain {

struct InstallRequest {
  Backend backend;
  bool with_libraries = true;  // those whose headers torch includes
  Archs archs{};               // ROCm: the GPUs to fetch kernels for; none for all
  std::string mirror{};        // in place of the vendor's server
  Path python_prefix{};        // lends uv an interpreter
  std::vector<Path> import_path{};
};

// Returns the toolkit's folder, which appears only when it is whole. Does nothing when it is there already.
Path install_toolkit(const InstallRequest& request);

// The steps of install_toolkit(). Each fills `root`, which does not exist yet.
void install_cuda_wheels(const InstallRequest& request, const Path& root);

}  // namespace gpuwheel::toolchain
