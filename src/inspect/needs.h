// What a binary needs of the machine, worked out from its imports.
#pragma once

#include <optional>
#include <string_view>

#include "binary/linkage.h"
#include "model/backend.h"
#include "model/version.h"

namespace gpuwheel::inspect {

enum class TorchUse { none, stable, full };

struct Needs {
  Version glibc;
  Version glibcxx;
  Version visual_cpp;            // the toolset, where it imports the C++ runtime
  std::optional<bool> cxx11abi;  // nothing when no std::string crosses its boundary
  TorchUse torch = TorchUse::none;
  std::optional<Backend> runtime;  // CUDA or ROCm, with the major version alone
  bool asks_for_gpu = false;       // it imports a function that tells the GPU's architecture
};

Needs needs_of(const binary::Linkage& linkage);

// By the file's name: CUDA 12 of `cudart64_12.dll`, and ROCm 6 of `libamdhip64.so.6`.
std::optional<Backend> runtime_of_library(std::string_view library);
// c10, torch_cpu and the like, of either system.
bool is_torch_library(std::string_view library);
bool is_torch_symbol(std::string_view symbol);
// Of the interpreter or the C++ and OpenMP runtimes, which are loaded whether or not a module names them.
bool is_preloaded_symbol(std::string_view symbol);
bool is_gpu_runtime_symbol(std::string_view symbol);
// Which of libstdc++'s two strings a mangled name mentions, if either.
std::optional<bool> string_abi_of(std::string_view symbol);

}  // namespace gpuwheel::inspect
