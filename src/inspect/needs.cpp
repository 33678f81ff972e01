#include "inspect/needs.h"

#include <algorithm>

namespace gpuwheel::inspect {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

// The imports from torch decide: a static library inside may use the other string for itself.
std::optional<bool> string_abi_of_imports(const binary::Linkage& linkage) {
  std::optional<bool> abi;
  for (const binary::Import& import : linkage.imports) {
    const auto mentioned = string_abi_of(import.name);
    if (mentioned && is_torch_symbol(import.name)) return mentioned;
    if (mentioned) abi = abi.value_or(false) || *mentioned;
  }
  return abi;
}

TorchUse torch_use_of(const binary::Linkage& linkage) {
  TorchUse use = TorchUse::none;
  for (const binary::Import& import : linkage.imports) {
    if (!is_torch_symbol(import.name) && !is_torch_library(import.library)) continue;
    // The stable interface is plain C.
    if (!starts_with_any(import.name, {"aoti_torch_", "torch_"})) return TorchUse::full;
    use = TorchUse::stable;
  }
  return use;
}

}  // namespace

std::optional<Backend> runtime_of_library(std::string_view library) {
  const std::string name = lower(library);
  const bool hip = starts_with_any(name, {"libamdhip64", "amdhip64_"});
  // The other libraries of the toolkit have version numbers of their own.
  if (!hip && !starts_with_any(name, {"libcudart", "libcublas.", "libcublaslt.", "libnvrtc.", "cudart64_",
                                      "cublas64_", "cublaslt64_", "nvrtc64_"}))
    return std::nullopt;
  const std::string_view mark = name.starts_with("lib") ? ".so." : "64_";
  if (!contains(name, mark)) return std::nullopt;
  const int number = Version::leading(name.substr(name.find(mark) + mark.size())).major();
  if (number == 0) return std::nullopt;
  return Backend{hip ? Backend::Kind::rocm : Backend::Kind::cuda, {number >= 100 ? number / 10 : number}};
}

bool is_torch_library(std::string_view library) {
  const std::string name = lower(library.substr(0, library.find('.')));
  return includes({"c10", "c10_cuda", "c10_hip", "torch", "torch_cpu", "torch_cuda", "torch_hip",
                   "torch_python", "torch_cuda_cpp", "torch_cuda_cu"},
                  std::string_view(name).substr(name.starts_with("lib") ? 3 : 0));
}

bool is_torch_symbol(std::string_view symbol) {
  if (symbol.starts_with('?'))
    return contains(symbol, "@c10@@") || contains(symbol, "@at@@") || contains(symbol, "@torch@@");
  if (!consume(symbol, "_Z")) return starts_with_any(symbol, {"aoti_torch_", "torch_", "THP"});
  // Past the marks of a vtable, a thread-local, a nested name and a const member.
  symbol.remove_prefix(std::min(symbol.find_first_not_of("TVISHWGNKRO"), symbol.size()));
  return starts_with_any(
             symbol, {"3c10", "4c10d", "2at", "5torch", "6caffe2", "8pybind116detail11type_casterIN2at"}) ||
         contains(symbol.substr(0, 6), "THP");
}

bool is_preloaded_symbol(std::string_view symbol) {
  return starts_with_any(symbol, {"Py", "_Py", "GOMP_", "omp_", "__kmpc_"}) ||
         starts_with_any(symbol, {"__cxa_", "__gxx_", "_Unwind_", "__dynamic_cast", "_ZTVN10__cxxabi"}) ||
         starts_with_any(symbol, {"_Znw", "_Zna", "_Zdl", "_Zda"}) ||
         starts_with_any(symbol, {"_ZSt", "_ZNS", "_ZNKS", "_ZN9__gnu_cxx"}) ||
         starts_with_any(symbol, {"_ZTVS", "_ZTVNS", "_ZTTS", "_ZTTNS", "_ZTIS", "_ZTINS"});
}

bool is_gpu_runtime_symbol(std::string_view symbol) {
  return starts_with_any(symbol, {"cu", "__cuda", "nv", "nccl", "hip", "__hip", "roc"});
}

std::optional<bool> string_abi_of(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return std::nullopt;
  if (contains(symbol, "St7__cxx11") || contains(symbol, "B5cxx11")) return true;
  if (starts_with_any(symbol, {"_ZNSs", "_ZNKSs"}) || contains(symbol, "RKSs") || symbol.ends_with("Ss"))
    return false;
  return std::nullopt;
}

Needs needs_of(const binary::Linkage& linkage) {
  Needs needs{.cxx11abi = string_abi_of_imports(linkage), .torch = torch_use_of(linkage)};
  needs.asks_for_gpu = std::ranges::any_of(linkage.imports, [](const binary::Import& import) {
    return contains(import.name, "DeviceProperties") || contains(import.name, "DeviceGetAttribute");
  });
  for (const binary::VersionNeed& need : linkage.version_needs) {
    std::string_view version = need.version;
    if (consume(version, "GLIBC_")) needs.glibc = std::max(needs.glibc, Version::leading(version));
    if (consume(version, "GLIBCXX_")) needs.glibcxx = std::max(needs.glibcxx, Version::leading(version));
  }
  for (const std::string& library : linkage.needed) {
    if (!needs.runtime) needs.runtime = runtime_of_library(library);
    // lld writes 14.0 whatever the toolset.
    if (lower(library) == "msvcp140.dll" && linkage.linker_version > Version{14})
      needs.visual_cpp = linkage.linker_version;
  }
  return needs;
}

}  // namespace gpuwheel::inspect
