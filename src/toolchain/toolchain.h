// The compilers and the GPU toolkit for one cell.
//
// survey() reads the machine into plain data (machine.h). choose() picks from that data alone (choice.h), so
// the decisions for Windows are tested on any system. Only then is anything installed or activated, and
// activating changes a copy of the variables, never this process's own.
#pragma once

#include <string>
#include <vector>

#include "base/finding.h"
#include "base/text.h"
#include "base/value.h"
#include "model/arch.h"
#include "model/backend.h"
#include "platform/variables.h"

namespace gpuwheel::toolchain {

struct Request {
  Backend backend;
  Archs archs;
  Path python_prefix;             // conda's toolkits live here
  std::vector<Path> import_path;  // and pip's here
  std::string torch_version;      // empty without torch
  Variables variables = Variables::inherited();
  bool may_install = true;
  bool allow_unsupported_compiler = false;
  Strings cuda_libraries{};  // needed beyond torch's own, such as `cufft`
  Strings rocm_packages{};   // that the project asks CMake for
  Version glibc{};           // of a manylinux build, which takes gpuwheel's own GCC; see manylinux.h
};

struct Toolchain {
  Variables variables;  // the request's, activated: CUDA_HOME, PATH, CC, CXX, CUDACXX, CUDAHOSTCXX, ...
  Path toolkit_root;    // empty for cpu
  Path gpu_compiler;    // nvcc or hipcc; empty for cpu
  Path host_compiler;   // for C++
  Path driver_stub;     // libcuda.so of the toolkit's stubs; empty when it has none
  std::vector<Path> runtime_folders;  // the toolkit's shared libraries
  Findings notes;                     // what was passed over, and why
  std::string summary;                // "CUDA 13.0.88 and GCC 12.2.0"
  Value record;                       // names and versions only, no paths: goes into the wheel
};

struct Choice;

// Both throw the error of an incomplete choice, which has a finding id such as `cuda-not-found`.
// After the install, the machine must be surveyed and the choice made again.
void install_choice(const Request& request, const Choice& choice);
Toolchain activate_choice(const Request& request, Choice choice);

}  // namespace gpuwheel::toolchain
