#include "toolchain/activate.h"

#include <random>

#include "platform/files.h"
#include "platform/pdb_server.h"
#include "platform/registry.h"
#include "toolchain/facts.h"
#include "toolchain/manylinux.h"
#include "toolchain/nvcc_host.h"
#include "toolchain/search.h"
#include "toolchain/vcvars.h"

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
  if (compiler.is_manylinux) variables.prepend_folder("PATH", plain_programs_of(compiler));
}

// cl.exe reads CL before its arguments, also when nvcc runs it.
void add_msvc_flags(const Choice& choice, Variables& variables) {
  // A wheel meets the msvcp140.dll of other machines, and any program in the process may have loaded an old
  // one.
  if (is_since(choice.compiler->version, toolchain_facts()["windows"]["constexpr-mutex-since"])) {
    variables.append_word("CL", "/D_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR");
    // hipcc and CMake's HIP language do not read CL.
    if (choice.rocm)
      for (const char* name : {"HIPCC_COMPILE_FLAGS_APPEND", "HIPFLAGS"})
        variables.append_word(name, "-D_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR");
  }
  if (choice.overrides_limits) variables.append_word("CL", "/D_ALLOW_COMPILER_AND_STL_VERSION_MISMATCH");
  if (choice.cuda &&
      is_since(choice.cuda->version, toolchain_facts()["cuda"]["conforming-preprocessor-since"])) {
    variables.append_word("CL", "/Zc:preprocessor");
    variables.append_word("NVCC_APPEND_FLAGS", "-Xcompiler /Zc:preprocessor");
  }
}

// nvcc cannot name its temporary files in a folder outside the system's code page.
void use_ascii_temporary_folder(Variables& variables) {
  if (is_ascii(variables.get("TEMP") + variables.get("TMP"))) return;
  const Path folder = gpuwheel_home() / "tmp";
  create_folder(folder);
  for (const char* name : {"TEMP", "TMP"}) variables.set(name, short_spelling(folder).string());
}

void activate_msvc(const Choice& choice, Variables& variables) {
  if (!choice.compiler->portable.empty() || !choice.windows_sdk->portable.empty())
    enter_portable_shell(*choice.compiler, *choice.windows_sdk, variables);
  else if (!choice.compiler->studio.empty())
    enter_developer_shell(*choice.compiler, *choice.windows_sdk, variables);
  if (choice.cuda && choice.compiler->studio.empty())
    variables.prepend_folder("PATH", cl_folder_for_nvcc(*choice.compiler));
  // A server that other programs share would outlive the build, and keep its working folder from being
  // removed.
  variables.set(pdb_server_variable, fmt::format("gpuwheel-{:08x}", std::random_device()()));
  // Otherwise setuptools activates the newest Visual Studio over this one.
  for (const char* name : {"DISTUTILS_USE_SDK", "MSSdk"}) variables.set(name, "1");
  // ninja knows a header in the compiler's output by English words, and reads its own files as UTF-8.
  variables.set("VSLANG", "1033");
  variables.set("PYTHONUTF8", "1");
  // Otherwise CMake takes any gcc on PATH, or MSBuild, which has its own idea of the toolset.
  variables.set("CXX", "cl");
  variables.set("CC", "cl.exe");  // some projects hand it to nvcc's -ccbin, which wants a file's name
  if (variables.get("CMAKE_GENERATOR").empty()) variables.set("CMAKE_GENERATOR", "Ninja");
  add_msvc_flags(choice, variables);
  use_ascii_temporary_folder(variables);
}

void activate_cuda_on_windows(const CudaToolkit& cuda, Toolchain& toolchain) {
  Variables& variables = toolchain.variables;
  for (const char* name : {"CUDAHOSTCXX", "NVCC_CCBIN"}) variables.unset(name);
  // Otherwise nvcc runs vcvars64.bat again for every file.
  variables.append_word("NVCC_APPEND_FLAGS", "--use-local-env");
  // torch looks in lib/x64 alone, which conda does not always use.
  if (cuda.libraries != cuda.root / "lib" / "x64") variables.prepend_folder("LIB", cuda.libraries);
  const Path bin = cuda.root / "bin";
  for (const Path& folder : {bin / "x64", bin / "x86_64", bin}) {
    if (!is_folder(folder)) continue;
    toolchain.runtime_folders.push_back(folder);
    variables.prepend_folder("PATH", folder);
  }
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

void activate_cuda(Os os, const Choice& choice, Toolchain& toolchain) {
  const CudaToolkit& cuda = *choice.cuda;
  Variables& variables = toolchain.variables;
  toolchain.toolkit_root = cuda.root;
  toolchain.gpu_compiler = cuda.nvcc;
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT"})
    variables.set(name, cuda.root.string());
  variables.set("CUDACXX", cuda.nvcc.string());
  if (!is_system_root(cuda.root)) variables.prepend_folder("PATH", cuda.nvcc.parent_path());
  if (choice.overrides_limits) variables.append_word("NVCC_APPEND_FLAGS", "-allow-unsupported-compiler");
  if (os == Os::windows)
    activate_cuda_on_windows(cuda, toolchain);
  else
    activate_cuda_on_linux(choice, toolchain);
}

void activate_rocm(Os os, const RocmSdk& rocm, Toolchain& toolchain) {
  Variables& variables = toolchain.variables;
  // hipcc splits its own paths at spaces, and the HIP SDK lies in Program Files.
  const auto spelt = [](const Path& path) {
    return (contains(path.string(), " ") ? short_spelling(path) : path).string();
  };
  toolchain.toolkit_root = rocm.root;
  toolchain.gpu_compiler = rocm.hipcc;
  for (const char* name : {"ROCM_HOME", "ROCM_PATH", "HIP_PATH"}) variables.set(name, spelt(rocm.root));
  variables.set("HIP_PLATFORM", "amd");
  if (is_system_root(rocm.root)) return;

  toolchain.runtime_folders = {rocm.root / (os == Os::windows ? "bin" : "lib")};
  variables.prepend_folder("PATH", rocm.hipcc.parent_path());
  variables.prepend_folder("CMAKE_PREFIX_PATH", rocm.root);
  if (!rocm.bitcode.empty()) variables.set("HIP_DEVICE_LIB_PATH", spelt(rocm.bitcode));
  if (rocm.clang_folder.empty()) return;
  const Path clang = spelt(rocm.clang_folder);
  variables.set("HIP_CLANG_PATH", clang.string());
  variables.set("HIPCXX", (clang / program_name("clang++")).string());
  // ROCm's headers, and so those of a ROCm torch, are not written for cl.exe.
  if (os == Os::windows && is_file(clang / "clang-cl.exe")) {
    toolchain.host_compiler = clang / "clang-cl.exe";
    // CMake refuses a project whose languages use different front ends of Clang.
    for (const char* name : {"CC", "CXX", "HIPCXX"}) variables.set(name, toolchain.host_compiler.string());
  }
}

// On Linux, the user's CC and CXX take part in the choice, unless the wheel is a manylinux one.
void note_replaced_compilers(const Variables& before, Toolchain& toolchain) {
  for (const char* name : {"CC", "CXX"})
    if (const std::string given = before.get(name), taken = toolchain.variables.get(name);
        !given.empty() && lower(Path(given).stem().string()) != lower(Path(taken).stem().string()))
      toolchain.notes.push_back({"compiler-variable-ignored", Severity::note,
                                 fmt::format("passed over {}={}: this build needs {}", name, given, taken)});
}

Value record_of(const Choice& choice) {
  Value record = Value::table();
  if (choice.cuda) record.set("cuda", choice.cuda->version.to_string());
  if (choice.rocm) record.set("rocm", choice.rocm->version.to_string());
  record.set(lower(choice.compiler->family()), choice.compiler->version.to_string());
  if (choice.compiler->is_manylinux) record.set("sysroot", choice.compiler->glibc.to_string());
  if (choice.windows_sdk) record.set("windows_sdk", choice.windows_sdk->version.to_string());
  if (choice.overrides_limits) record.set("unsupported_compiler", true);
  return record;
}

}  // namespace

Toolchain activate(Os os, const Choice& choice, const Variables& variables) {
  Toolchain toolchain{.variables = variables,
                      .host_compiler = choice.compiler->cxx,
                      .notes = choice.findings,
                      .summary = summarise(choice),
                      .record = record_of(choice)};
  if (os == Os::windows)
    activate_msvc(choice, toolchain.variables);
  else
    activate_unix_compiler(choice, toolchain.variables);
  // The toolkit's own limits have been checked. torch's check refuses GCC 14 for CUDA 12.8, holds a Clang
  // that is named by its path to GCC's limits, and logs a traceback for `cl` once CL is set.
  toolchain.variables.set("TORCH_DONT_CHECK_COMPILER_ABI", "1");
  if (choice.cuda) activate_cuda(os, choice, toolchain);
  if (choice.rocm) activate_rocm(os, *choice.rocm, toolchain);
  if (os == Os::windows || choice.compiler->is_manylinux) note_replaced_compilers(variables, toolchain);
  return toolchain;
}

}  // namespace gpuwheel::toolchain
