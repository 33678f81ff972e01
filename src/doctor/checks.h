// The checks beyond the choice of tools. None imports torch, compiles, or changes a file of the user's.
#pragma once

#include "resolve/recipe.h"
#include "toolchain/gpus.h"

namespace gpuwheel::doctor {

// The project's files: submodules, path lengths and CMake versions.
Findings check_project(const Path& folder, const Variables& variables);
// Python's headers, and whether it and its torch agree with the compiler about the C++ library.
Findings check_python(const resolve::Recipe& recipe);
// Whether what is built could run here.
Findings check_gpus(const toolchain::MachineGpus& gpus, const resolve::Recipe& recipe);
// MSBuild's files for CUDA, and what the HIP SDK lacks.
Findings check_toolkit(const resolve::Recipe& recipe);
// For a checkout of PyTorch itself, in place of check_toolkit(): what its CMake files require.
Findings check_pytorch_source(const Path& folder, const resolve::Recipe& recipe);

struct Resources {
  std::uint64_t free_disk = 0;  // under gpuwheel's home
  std::uint64_t free_memory = 0;
};
Resources measure_resources();
Findings check_resources(const Resources& resources);

// The next three concern what fails without gpuwheel, so a build leaves them out.
Findings check_shell(const toolchain::Machine& machine, const toolchain::MachineGpus& gpus,
                     const Variables& variables);
Findings check_plain_pip(const Path& folder, const environment::Python& python);
// Wheels that lie in `folder` or its dist/.
Findings check_wheels(const Path& folder, const std::optional<environment::Python>& python);

// `longest` is the project's longest path from its root, and `base` the length of the folder it is built in.
std::optional<Finding> check_path_length(const std::string& longest, bool is_source, std::size_t base);

}  // namespace gpuwheel::doctor
