// nvcc takes cl.exe for Microsoft's compiler only when a folder above it holds
// VC/Auxiliary/Build/vcvarsall.bat, even where it never runs that script. Otherwise it stops with "Host
// compiler targets unsupported OS".
#pragma once

#include "toolchain/machine.h"

namespace gpuwheel::toolchain {

// Writes scripts that do nothing into a toolset of gpuwheel's own, below `root`.
void add_scripts_for_nvcc(const Path& root);

// The folder of a cl.exe that nvcc accepts: the toolset's own, or else a mirror of it in gpuwheel's home,
// which leaves the user's folder as it is.
Path cl_folder_for_nvcc(const HostCompiler& toolset);

}  // namespace gpuwheel::toolchain
