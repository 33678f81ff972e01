#include "toolchain/install.h"

#include <algorithm>

#include "base/error.h"
#include "toolchain/facts.h"
#include "toolchain/search.h"
#include "toolchain/toolkit_slot.h"
#include "toolchain/wheel_layout.h"

namespace gpuwheel::toolchain {
namespace {

// What keeps `root` from being the toolkit that was asked for; empty when nothing does.
std::string why_incomplete(const Path& root, const InstallRequest& request) {
  Strings missing;
  if (request.backend.is_rocm()) {
    const std::optional<RocmSdk> sdk = read_rocm_sdk(pip_rocm_root(root));
    if (!sdk) return "it holds no hipcc";
    if (request.with_libraries) missing = sdk->missing_torch_headers;
  } else {
    const std::optional<CudaToolkit> toolkit = read_cuda_toolkit(root, Variables::inherited());
    if (!toolkit) return "it holds no nvcc that runs on this machine";
    if (toolkit->version.series() != request.backend.version)
      return "its nvcc is that of CUDA " + toolkit->version.to_string();
    missing = toolkit->missing_headers;
    if (missing.empty() && request.with_libraries) missing = toolkit->missing_torch_headers;
    if (missing.empty())
      missing = files_missing_in(toolkit->include, cuda_library_headers(request.cuda_libraries));
  }
  return missing.empty() ? "" : "it lacks " + join_words(missing, "and");
}

// Apart from why_incomplete(), because AMD has no kernels for some GPUs that its compiler knows.
bool has_wanted_devices(const Path& root, const InstallRequest& request) {
  const Strings installed = installed_rocm_devices(root);
  return std::ranges::all_of(wanted_rocm_devices(request),
                             [&](const std::string& device) { return includes(installed, device); });
}

void check_installable(const InstallRequest& request) {
  const std::string subject = "cannot install " + request.backend.to_string();
  const Value& facts = toolchain_facts();
  if (request.backend.is_cpu()) throw Error::usage(subject, "a CPU build needs no toolkit");
  const Value since = request.backend.is_cuda() ? facts["cuda"]["archives"]["since"]
                                                : Value(facts["rocm"]["indexes"].members().front().key);
  const bool served = request.backend.is_cuda() ? is_since(request.backend.version, since)
                                                : can_install_rocm(request.backend, host_os());
  if (!served && request.mirror.empty())
    throw Error::usage(subject, fmt::format("gpuwheel installs version {} and later", since.text()),
                       "use the vendor's installer, and gpuwheel will find the result");
  cuda_library_headers(request.cuda_libraries);  // throws for an unknown name
}

// A toolkit is replaced whole, and must not lose what an earlier install asked for.
InstallRequest with_what_it_has(InstallRequest request, const Path& folder) {
  if (request.backend.is_rocm()) {
    for (const std::string& device : installed_rocm_devices(folder)) request.archs.push_back({.gfx = device});
    return request;
  }
  const Value& facts = toolchain_facts()["cuda"];
  const Path include = folder / "include";
  request.with_libraries =
      request.with_libraries || files_missing_in(include, words_of(facts["torch-headers"])).empty();
  for (const auto& [name, library] : facts["libraries"].members())
    if (is_file(include / library["header"].text()) && !includes(request.cuda_libraries, name))
      request.cuda_libraries.push_back(name);
  return request;
}

void fetch_toolkit(const InstallRequest& request, const Path& downloads, const Path& root) {
  if (request.backend.is_rocm()) {
    install_rocm_wheels(request, root);
    return;
  }
  // For Windows, the wheels of cuBLAS and the other libraries hold no import library to link against.
  const bool wheels_suffice =
      host_os() == Os::linux || (!request.with_libraries && request.cuda_libraries.empty());
  if (request.mirror.empty() && wheels_suffice &&
      is_since(request.backend.version, toolchain_facts()["cuda"]["wheels"]["since"]))
    install_cuda_wheels(request, root);
  else
    install_cuda_archives(request, downloads, root);
  if (host_os() == Os::linux) add_linker_names(root);
}

}  // namespace

std::string mirror_from(const Variables& variables, const Backend& backend) {
  return std::string(
      trim(variables.get(backend.is_rocm() ? "GPUWHEEL_ROCM_MIRROR" : "GPUWHEEL_CUDA_MIRROR")));
}

Path install_toolkit(const InstallRequest& request) {
  check_installable(request);
  const ToolkitSlot slot(request.backend.to_string());
  Path folder = slot.folder();
  const FileLock lock = slot.lock();
  if (is_folder(folder) && why_incomplete(folder, request).empty() && has_wanted_devices(folder, request))
    return folder;

  slot.replace([&](const Path& root) {
    fetch_toolkit(with_what_it_has(request, folder), slot.downloads(), root);
    if (const std::string fault = why_incomplete(root, request); !fault.empty())
      throw Error(fmt::format("what arrived for {} is not a whole toolkit", request.backend.to_string()),
                  fault);
  });
  return folder;
}

}  // namespace gpuwheel::toolchain
