#include "toolchain/activate.h"

#include "platform/files.h"
#include "toolchain/search.h"

namespace gpuwheel::toolchain {
namespace {

// A distribution's toolkit lies where everything looks anyway, and /usr/bin must not hide the cell's Python.
bool is_system_root(const Path& root) {
  return root == "/usr" || root == "/usr/local";
}

void activate_unix_compiler(const Choice& choice, Variables& variables) {
  const HostCompiler& compiler = *choice.compiler;
  variables.set("CC", compiler.cc.string());
  variables.set("CXX", compiler.cxx.string());
  // torch would hold a Clang that is named by its path to GCC's limits.
  if (choice.overrides_limits || compiler.kind == HostCompiler::Kind::clang)
    variables.set("TORCH_DONT_CHECK_COMPILER_ABI", "1");
}

void activate_cuda_on_linux(const Choice& choice, Toolchain& toolchain) {
  const CudaToolkit& cuda = *choice.cuda;
  Variables& variables = toolchain.variables;
  for (const char* name : {"CUDAHOSTCXX", "NVCC_CCBIN"}) variables.set(name, choice.compiler->cxx.string());
  toolchain.runtime_folders = {cuda.libraries};
  if (const Path stub = cuda.libraries / "stubs" / "libcuda.so"; is_file(stub)) {
    toolchain.driver_stub = stub;
    variables.prepend_folder("LIBRARY_PATH", stub.parent_path());
  }
  if (is_system_root(cuda.root)) return;
  variables.prepend_folder("LIBRARY_PATH", cuda.libraries);
  // torch looks in include/ alone.
  if (cuda.include != cuda.root / "include") variables.prepend_folder("CPATH", cuda.include);
}

void activate_cuda(const Choice& choice, Toolchain& toolchain) {
  const CudaToolkit& cuda = *choice.cuda;
  Variables& variables = toolchain.variables;
  toolchain.toolkit_root = cuda.root;
  toolchain.gpu_compiler = cuda.nvcc;
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT"})
    variables.set(name, cuda.root.string());
  variables.set("CUDACXX", cuda.nvcc.string());
  if (!is_system_root(cuda.root)) variables.prepend_folder("PATH", cuda.nvcc.parent_path());
  if (choice.overrides_limits) variables.append_word("NVCC_APPEND_FLAGS", "-allow-unsupported-compiler");
  activate_cuda_on_linux(choice, toolchain);
}

Value record_of(const Choice& choice) {
  Value record = Value::table();
  if (choice.cuda) record.set("cuda", choice.cuda->version.to_string());
  if (choice.rocm) record.set("rocm", choice.rocm->version.to_string());
  record.set(lower(choice.compiler->family()), choice.compiler->version.to_string());
  if (choice.windows_sdk) record.set("windows_sdk", choice.windows_sdk->version.to_string());
  if (choice.overrides_limits) record.set("unsupported_compiler", true);
  return record;
}

}  // namespace

Toolchain activate(const Machine& /*machine*/, const Choice& choice, Variables variables) {
  Toolchain toolchain{.variables = std::move(variables),
                      .host_compiler = choice.compiler->cxx,
                      .notes = choice.findings,
                      .summary = summarise(choice),
                      .record = record_of(choice)};
  activate_unix_compiler(choice, toolchain.variables);
  if (choice.cuda) activate_cuda(choice, toolchain);
  return toolchain;
}

}  // namespace gpuwheel::toolchain
