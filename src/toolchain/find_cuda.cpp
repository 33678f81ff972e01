#include <algorithm>
#include <set>

#include "io/text_file.h"
#include "platform/files.h"
#include "toolchain/facts.h"
#include "toolchain/glibc.h"
#include "toolchain/headers.h"
#include "toolchain/search.h"

namespace gpuwheel::toolchain {
namespace {

Path nvcc_under(const Path& root) {
  return root / "bin" / program_name("nvcc");
}

void add_python_cuda(Os os, const Request& request, Candidates& candidates) {
  for (const Path& prefix : {request.python_prefix, folder_variable(request.variables, "CONDA_PREFIX")})
    if (!prefix.empty() && is_folder(prefix / "conda-meta"))
      candidates.push_back({os == Os::windows ? prefix / "Library" : prefix, "conda"});
  for (const Path& folder : request.import_path)
    for (const Path& root : versioned_entries(folder / "nvidia", "cu")) candidates.push_back({root, "pip"});
}

// NVIDIA puts this file beside nvcc, so without it `nvcc` is a script for a toolkit that lies elsewhere.
bool has_own_nvcc(const Path& root) {
  return is_file(root / "bin" / "nvcc.profile");
}

void add_system_cuda(Os os, const Variables& variables, Candidates& candidates) {
  if (os == Os::windows) {
    add_system_roots(folder_variable(variables, "ProgramFiles") / "NVIDIA GPU Computing Toolkit" / "CUDA",
                     "v", candidates);
    add_installers_roots(variables, "CUDA_PATH_V", candidates);
    return;
  }
  for (const char* folder : {"/usr/local", "/opt", "/opt/nvidia"})
    add_system_roots(folder, "cuda", candidates);
  add_system_roots("/opt/cuda", "", candidates);
  candidates.push_back({"/usr", "system"});  // Debian's nvidia-cuda-toolkit
}

Candidates search_for_cuda(Os os, const Request& request) {
  const Variables& variables = request.variables;
  Candidates candidates;
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) add_named_root(variables, name, candidates);
  add_python_cuda(os, request, candidates);
  // Scripts come last, so that the toolkit behind a script is found in its own place first.
  Candidates scripts;
  for (const Path& folder : variables.folders("PATH")) {
    if (!folder.is_absolute() || !is_file(folder / program_name("nvcc"))) continue;
    const Path root = real_path(folder / program_name("nvcc")).parent_path().parent_path();
    (has_own_nvcc(root) ? candidates : scripts).push_back({root, "PATH"});
  }
  add_system_cuda(os, variables, candidates);
  append(candidates, scripts);
  return candidates;
}

Candidates cuda_candidates(Os os, const Request& request) {
  const std::optional<Candidates> listed = listed_roots(request.variables, "GPUWHEEL_CUDA_ROOTS");
  Candidates candidates = listed ? *listed : search_for_cuda(os, request);
  for (const Path& root : versioned_entries(own_toolkits_folder(), "cu"))
    candidates.push_back({root, "gpuwheel"});
  return candidates;
}

// conda keeps the toolkit's files under targets/, and so do NVIDIA's installers, behind links.
Path cuda_include_folder(const Path& root) {
  for (const Path& folder :
       {root / "include", root / "targets" / "x86_64-linux" / "include",
        root / "targets" / "sbsa-linux" / "include", root / "targets" / "aarch64-linux" / "include"})
    if (is_file(folder / "cuda_runtime.h")) return folder;
  return root / "include";
}

Path cuda_library_folder(const Path& base) {
  const std::vector<Path> folders = {base / "lib" / "x64", base / "lib64", base / "lib",
                                     base / "lib" / (host_cpu() + "-linux-gnu")};
  for (const Path& folder : folders)
    for (const char* name : {"cudart.lib", "libcudart.so", "libcudart_static.a"})
      if (is_file(folder / name)) return folder;
  return first_existing(folders);
}

std::vector<int> listed_sms(const Path& nvcc, const Variables& variables) {
  std::vector<int> sms;
  for (const std::string& word : split(ask_tool({nvcc.string(), "--list-gpu-arch"}, variables), " \r\n"))
    if (const int sm = number_after(word, "compute_")) sms.push_back(sm);
  return sms;
}

}  // namespace

std::optional<CudaToolkit> read_cuda_toolkit(const Path& root, const Variables& variables) {
  const Path nvcc = nvcc_under(root);
  if (!is_file(nvcc)) return std::nullopt;
  // "Cuda compilation tools, release 13.0, V13.0.88"
  const std::string banner = ask_tool({nvcc.string(), "--version"}, variables);
  const std::size_t at = banner.find(", V");
  if (at == std::string::npos) return std::nullopt;
  CudaToolkit toolkit{.version = Version::leading(banner.substr(at + 3)),
                      .root = root,
                      .nvcc = nvcc,
                      .include = cuda_include_folder(root)};
  toolkit.libraries = cuda_library_folder(toolkit.include.parent_path());
  toolkit.limits = tabled_limits(toolkit.version);
  if (const Path header = toolkit.include / "crt" / "host_config.h"; is_file(header))
    toolkit.limits = parse_host_config(read_text(header), toolkit.limits);
  // A toolkit of gpuwheel's own is patched before it is used.
  if (const Path header = toolkit.include / "crt" / "math_functions.h";
      host_os() == Os::linux && root.parent_path() != own_toolkits_folder() && is_file(header))
    toolkit.clashing_glibc = first_clashing_glibc(read_text(header));
  toolkit.sms = listed_sms(nvcc, variables);
  const Value& facts = toolchain_facts()["cuda"];
  toolkit.missing_headers = files_missing_in(toolkit.include, words_of(facts["headers"]));
  toolkit.missing_torch_headers = files_missing_in(toolkit.include, words_of(facts["torch-headers"]));
  return toolkit;
}

void find_cuda(const Request& request, Machine& machine) {
  std::set<Path> seen;
  for (const auto& [root, origin, named] : cuda_candidates(machine.os, request)) {
    if (!named && !is_file(nvcc_under(root))) continue;
    if (!seen.insert(real_path(nvcc_under(root))).second) continue;
    const bool new_headers = seen.insert(real_path(cuda_include_folder(root) / "cuda_runtime.h")).second;
    if (!new_headers && !has_own_nvcc(root)) continue;

    if (std::optional<CudaToolkit> toolkit = read_cuda_toolkit(root, request.variables)) {
      toolkit->origin = origin;
      for (const std::string& header :
           files_missing_in(toolkit->include, cuda_library_headers(request.cuda_libraries)))
        toolkit->missing_torch_headers.push_back(header);
      machine.cuda.push_back(std::move(*toolkit));
    } else if (named && request.backend.is_cuda()) {
      machine.notes.push_back({"cuda-not-found", Severity::note,
                               fmt::format("passed over {} ({}): it holds no nvcc that runs", origin, root)});
    }
  }
}

}  // namespace gpuwheel::toolchain
