// Scripts that stand first on a build's PATH, in place of programs that the project starts by name.
#pragma once

#include "model/arch.h"
#include "platform/variables.h"

namespace gpuwheel::steps {

// Makes `nvcc` and `$CUDA_HOME/bin/nvcc` lead through the launcher. Projects find the toolkit from nvcc's
// place, so on Linux `folder` becomes a copy of the toolkit, made of links.
void lead_nvcc_through_launcher(const Path& nvcc, const Path& toolkit, const Path& folder,
                                Variables& variables);

// Makes `nvidia-smi` tell of one GPU for each of `archs`.
void emulate_nvidia_smi(const Archs& archs, const Path& python, const Path& folder, Variables& variables);

}  // namespace gpuwheel::steps
