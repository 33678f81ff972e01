#include "doctor/checks.h"
#include "resolve/pytorch_source.h"

namespace gpuwheel::doctor {
namespace {

Findings check_pytorch_rocm(const Path& folder, const toolchain::Machine& machine,
                            const toolchain::RocmSdk& sdk, const Backend& backend) {
  const Strings missing = toolchain::packages_missing_in(
      sdk, resolve::required_rocm_packages(resolve::public_cmake(folder, "LoadHIP.cmake"), machine.os,
                                           sdk.version));
  if (missing.empty()) return {};
  return {{"rocm-package-missing", Severity::error,
           fmt::format("this PyTorch requires {}, which {} ({}) lacks", join_words(missing, "and"),
                       sdk.name(), sdk.root),
           toolchain::rocm_advice(machine, backend, missing)}};
}

Findings check_pytorch_cuda(const Path& folder, const toolchain::CudaToolkit& cuda) {
  const std::string cmake = resolve::public_cmake(folder, "cuda.cmake");
  constexpr std::string_view marker = "PyTorch requires CUDA ";
  const std::size_t at = cmake.find(marker);
  const Version oldest =
      at == std::string::npos ? Version{} : Version::leading(cmake.substr(at + marker.size()));
  if (cuda.version >= oldest) return {};
  return {
      {"cuda-torch-mismatch", Severity::error,
       fmt::format("this PyTorch requires CUDA {} or newer, not {}", oldest.to_string(),
                   cuda.version.to_string()),
       fmt::format("add `--backend {}`, or a later one", Backend{Backend::Kind::cuda, oldest}.to_string())}};
}

}  // namespace

Findings check_pytorch_source(const Path& folder, const resolve::Recipe& recipe) {
  const toolchain::Machine& machine = *recipe.machine;
  const toolchain::Choice& choice = recipe.choice;
  if (choice.cuda) return check_pytorch_cuda(folder, *choice.cuda);
  if (!recipe.cell.backend.is_rocm() || choice.must_install) return {};
  if (choice.rocm) return check_pytorch_rocm(folder, machine, *choice.rocm, recipe.cell.backend);
  // One that was refused for its headers: the whole list tells more.
  for (const toolchain::RocmSdk& sdk : machine.rocm)
    if (sdk.version.major() == recipe.cell.backend.version.major())
      return check_pytorch_rocm(folder, machine, sdk, recipe.cell.backend);
  return {};
}

}  // namespace gpuwheel::doctor
