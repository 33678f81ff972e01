// The steps of a survey, and what they share.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "toolchain/machine.h"

namespace gpuwheel::toolchain {

// Each adds what it finds to `machine`.
void find_cuda(const Request& request, Machine& machine);
void find_rocm(const Request& request, Machine& machine);
void find_unix_compilers(const Request& request, Machine& machine);
// The toolsets and Windows SDKs of GPUWHEEL_MSVC, of every Visual Studio, and of gpuwheel's home.
void find_msvc(const Variables& variables, Machine& machine);
// The toolsets and SDKs of one folder in Microsoft's layout: VC/Tools/MSVC/VERSION and `Windows Kits/10`.
void find_portable_msvc(const Path& root, const std::string& origin, Machine& machine);

// Nothing when `root` holds no nvcc that runs.
std::optional<CudaToolkit> read_cuda_toolkit(const Path& root, const Variables& variables);
// Nothing when `root` holds no hipcc or no HIP headers.
std::optional<RocmSdk> read_rocm_sdk(const Path& root);
// The root of the pip SDK in a folder of packages; empty when there is none.
Path pip_rocm_root(const Path& packages);
// GCC or Clang, by its own word. Nothing when it does not run.
std::optional<HostCompiler> read_unix_compiler(const Path& cxx, const Variables& variables);

// A folder that may hold a toolkit, and how it was found.
struct Candidate {
  Path root;
  std::string origin;
  bool named = false;  // by the user, who is told if it holds none
};
using Candidates = std::vector<Candidate>;

// The folders of a list such as GPUWHEEL_CUDA_ROOTS, which replaces the search. Nothing when it is unset.
std::optional<Candidates> listed_roots(const Variables& variables, const std::string& name);
// The folder that the variable `name` names, if any.
void add_named_root(const Variables& variables, const std::string& name, Candidates& candidates);
// The folders in the variables that an installer leaves for each version, such as CUDA_PATH_V12_8.
void add_installers_roots(const Variables& variables, std::string_view prefix, Candidates& candidates);
// The versioned_entries() of a usual place.
void add_system_roots(const Path& folder, std::string_view prefix, Candidates& candidates);

// The folder that a variable names, without quotes or a final separator; empty when it is unset.
Path folder_variable(const Variables& variables, std::string_view name);
// The entries of `folder` whose names begin with `prefix`, by the version that follows it, newest first.
std::vector<Path> versioned_entries(const Path& folder, std::string_view prefix);
// With links resolved, where that is possible.
Path real_path(const Path& path);
// The first path that exists, else an empty path.
Path first_existing(const std::vector<Path>& paths);
Strings files_missing_in(const Path& folder, const Strings& names);
// The standard output of a quick question to a tool; empty when it fails or cannot be started.
std::string ask_tool(const Strings& argv, const Variables& variables,
                     std::chrono::seconds limit = std::chrono::seconds(60));

}  // namespace gpuwheel::toolchain
