// NVIDIA's Linux wheels hold a toolkit that runs but does not link: no lib64, only versioned library names,
// and no stub of the driver.
#pragma once

#include "toolchain/machine.h"

namespace gpuwheel::toolchain {

// Adds lib64 and the plain library names to a toolkit of gpuwheel's own.
void add_linker_names(const Path& root);

// A toolkit that links. A toolkit in a Python environment stays as it is, and gets a folder of links in
// gpuwheel's home. A toolkit of gpuwheel's own is also patched for newer glibc (glibc.h). Any other kind of
// toolkit is returned unchanged.
CudaToolkit made_linkable(CudaToolkit toolkit, const HostCompiler& compiler, const Variables& variables);

// C source that defines every function named in `cuda_header`.
std::string driver_stub_source(std::string_view cuda_header);

}  // namespace gpuwheel::toolchain
