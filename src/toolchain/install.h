// Installs toolkits side by side in gpuwheel's home, with no administrator.
#pragma once

#include "toolchain/toolchain.h"

namespace gpuwheel::toolchain {

struct InstallRequest {
  Backend backend;
  bool with_libraries = true;  // the libraries whose headers torch includes
  Archs archs{};               // ROCm: the GPUs to fetch kernels for
  std::string mirror{};        // in place of NVIDIA's archives or AMD's index
  Path python_prefix{};        // lends uv an interpreter
  std::vector<Path> import_path{};
  Strings cuda_libraries{};  // more than torch's, such as `cufft`
};

// GPUWHEEL_CUDA_MIRROR or GPUWHEEL_ROCM_MIRROR.
std::string mirror_from(const Variables& variables, const Backend& backend);

// Returns the toolkit's folder, which appears only when it is whole. Does nothing when it has all already.
Path install_toolkit(const InstallRequest& request);

// The ways to get a toolkit. Each fills `root`, which does not exist yet, and may use the folder above it.
void install_cuda_wheels(const InstallRequest& request, const Path& root);
void install_rocm_wheels(const InstallRequest& request, const Path& root);
// `downloads` outlives a failure, so that the next try goes on from there.
void install_cuda_archives(const InstallRequest& request, const Path& downloads, const Path& root);

// The GPUs that the pip SDK in `root` has a package of kernels for, and those that `request` needs one for.
Strings installed_rocm_devices(const Path& root);
Strings wanted_rocm_devices(const InstallRequest& request);

}  // namespace gpuwheel::toolchain
