// The exact commands that install what is missing.
#include "toolchain/choice.h"

namespace gpuwheel::toolchain {

std::string compiler_advice(const Machine& /*machine*/, const Request& /*request*/,
                            const std::optional<CudaToolkit>& cuda) {
  if (!cuda || cuda->limits.max_gcc == 0)
    return "install a current GCC: `sudo apt install g++`, or `conda install -c conda-forge gxx_linux-64`";
  return fmt::format(
      "install GCC {0}: `sudo apt install g++-{0}`, or `conda install -c conda-forge gxx_linux-64={0}`",
      cuda->limits.max_gcc);
}

}  // namespace gpuwheel::toolchain
