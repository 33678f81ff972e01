// The compilers of manylinux wheels: conda-forge's GCC with an old glibc's headers, in gpuwheel's home.
//
// What such a compiler links needs no newer glibc, libstdc++ or libgcc_s than the manylinux policy allows.
// It needs no flag for that, so every build system gets it right. binary/older_runtime.h says how.
#pragma once

#include "toolchain/machine.h"

namespace gpuwheel::toolchain {

// The glibc that a wheel for `glibc` is linked against. Empty when there is none so old.
Version sysroot_for(const Version& glibc);

// Adds the compilers for the request's glibc, also those that are yet to be installed.
void list_manylinux_compilers(const Request& request, Machine& machine);

// Does nothing when it is installed already.
void install_manylinux_compiler(const HostCompiler& compiler);

// The folder in which the compiler and its tools have their usual names, such as `g++` and `ar`.
Path plain_programs_of(const HostCompiler& compiler);

}  // namespace gpuwheel::toolchain
