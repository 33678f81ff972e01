// The exact commands that install what is missing.
#include <algorithm>

#include "toolchain/choice.h"
#include "toolchain/facts.h"
#include "toolchain/install_msvc.h"

namespace gpuwheel::toolchain {
namespace {

std::string gcc_advice(const std::optional<CudaToolkit>& cuda) {
  if (!cuda || cuda->limits.max_gcc == 0)
    return "install a current GCC: `sudo apt install g++`, or `conda install -c conda-forge gxx_linux-64`";
  return fmt::format(
      "install GCC {0}: `sudo apt install g++-{0}`, or `conda install -c conda-forge gxx_linux-64={0}`",
      cuda->limits.max_gcc);
}

// Changes a Visual Studio of one of the major versions `studios`, else installs the Build Tools.
std::string installer_command(const Machine& machine, const std::string& component, const Strings& studios) {
  const auto studio = std::ranges::find_if(machine.studios, [&](const VisualStudio& candidate) {
    return includes(studios, std::to_string(candidate.version.major()));
  });
  const std::string opening = "run this in PowerShell as an administrator:\n";
  if (studio != machine.studios.end())
    return opening + fmt::format(R"(& "{}" modify --installPath "{}" --add {} --passive)",
                                 machine.studio_installer, studio->root, component);
  const std::string options =
      "--passive --wait --add Microsoft.VisualStudio.Workload.VCTools --includeRecommended --add " +
      component;
  return opening + fmt::format(R"(winget install --id {} --override "{}")",
                               toolchain_facts()["windows"]["build-tools-package"].text(), options);
}

std::string own_msvc_advice(const Version& series) {
  return fmt::format("run `gpuwheel toolkit install {}`; it needs no administrator", msvc_name(series));
}

std::string msvc_advice(const Machine& machine, const Request& request, const Choice& toolkit) {
  const std::vector<Version> fitting = fitting_toolsets(request, toolkit);
  if (fitting.empty())
    return "no known MSVC toolset fits both this toolkit and this torch; choose another backend";
  if (machine.is_wine) return own_msvc_advice(fitting.back());
  const std::string best = fitting.back().to_string();
  const Value& component = toolchain_facts()["msvc-components"][best];
  return fmt::format("{}\nor, to add MSVC {} with the Visual Studio Installer, {}",
                     own_msvc_advice(fitting.back()), best,
                     installer_command(machine, component["id"].text(), component["studios"].strings()));
}

}  // namespace

std::string compiler_advice(const Machine& machine, const Request& request, const Choice& toolkit) {
  if (!request.glibc.empty()) return "to build with this machine's own compiler, add `--glibc none`";
  return machine.os == Os::windows ? msvc_advice(machine, request, toolkit) : gcc_advice(toolkit.cuda);
}

std::string windows_sdk_advice(const Machine& machine, const Request& request, const Choice& toolkit) {
  const Value& component = toolchain_facts()["windows"]["sdk-component"];
  std::string installer = installer_command(machine, component["id"].text(), component["studios"].strings());
  const std::vector<Version> fitting = fitting_toolsets(request, toolkit);
  if (fitting.empty()) return installer;
  return fmt::format("{}\nor, to add an SDK with the Visual Studio Installer, {}",
                     own_msvc_advice(fitting.back()), installer);
}

std::string rocm_advice(const Machine& machine, const Backend& backend, const Strings& packages) {
  const Value& newest = toolchain_facts()["rocm"]["indexes"].members().back().value;
  const std::string pip_sdk =
      fmt::format("pip install --index-url {} \"rocm[libraries,devel]\"", newest.text());
  if (can_install_rocm(backend, machine.os))
    return fmt::format(
        "run `gpuwheel toolkit install {}`, which installs AMD's pip SDK with no administrator",
        backend.to_string());
  if (machine.os == Os::windows)
    return fmt::format(
        "{}use AMD's pip SDK, with a torch from the same index:\n{}\nrocm-sdk init",
        packages.empty() ? "" : "the HIP SDK installer does not have them, so no setting helps; ", pip_sdk);
  Strings names = {"rocm-hip-sdk"};
  if (!packages.empty()) names.emplace_back("rocm-ml-sdk");
  return fmt::format(
      "install ROCm {} from AMD's repository (`sudo apt install {}`), or name its root in ROCM_PATH",
      backend.version.to_string(), join(names, " "));
}

}  // namespace gpuwheel::toolchain
