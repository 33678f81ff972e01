#include <algorithm>

#include "toolchain/choice.h"
#include "toolchain/facts.h"

namespace gpuwheel::toolchain {
namespace {

// Why `sdk` will not do; nothing when it will. The message goes on from the SDK's name.
std::optional<Finding> rocm_fault(const RocmSdk& sdk, const Request& request) {
  if (sdk.version.major() != request.backend.version.major())
    return Finding{"rocm-not-found", Severity::error,
                   fmt::format("is not the ROCm {} that {} needs", request.backend.version.major(),
                               request.backend.to_string())};
  if (!request.torch_version.empty() && !sdk.missing_torch_headers.empty())
    return Finding{"rocm-package-missing", Severity::error,
                   "lacks " + join_words(sdk.missing_torch_headers, "and"),
                   sdk.root.filename() == "_rocm_sdk_core"
                       ? "install the same version of `rocm[libraries,devel]`, and run `rocm-sdk init`"
                       : ""};
  // The pip SDK has all CMake packages. Where that SDK is not on offer, the build runs as far as it gets.
  if (const Strings missing = packages_missing_in(sdk, request.rocm_packages);
      !missing.empty() && sdk.kind == RocmSdk::Kind::hip_sdk && may_install(request) &&
      can_install_rocm(request.backend, Os::windows))
    return Finding{"rocm-package-missing", Severity::error, "lacks " + join_words(missing, "and")};
  Strings unknown;
  for (const Arch& arch : request.archs)
    if (!sdk.targets.empty() && !includes(sdk.targets, arch.gfx.substr(0, arch.gfx.find_first_of(":-"))))
      unknown.push_back(arch.gfx);
  if (!unknown.empty())
    return Finding{"rocm-arch-unsupported", Severity::error,
                   "cannot compile for " + join_words(unknown, "or"),
                   "ask for other architectures with --arch, or use a newer ROCm"};
  return std::nullopt;
}

Finding no_rocm_fits(const Machine& machine, const Request& request) {
  Finding finding{"rocm-not-found", Severity::error, "no ROCm is installed"};
  Strings reasons;
  for (const RocmSdk& sdk : machine.rocm) {
    const Finding fault = *rocm_fault(sdk, request);
    if (finding.id == "rocm-not-found") finding = fault;
    reasons.push_back(fmt::format("{} ({}) {}", sdk.name(), sdk.root, fault.message));
  }
  if (!reasons.empty()) finding.message = "no ROCm fits: " + join(reasons, "; ");
  if (finding.hint.empty()) finding.hint = rocm_advice(machine, request.backend);
  return finding;
}

void note_other_rocms(const Machine& machine, const Request& request, Choice& choice) {
  for (const RocmSdk& sdk : machine.rocm) {
    const std::optional<Finding> fault = rocm_fault(sdk, request);
    if (sdk.root == choice.rocm->root || !is_root_variable(sdk.origin)) continue;
    choice.findings.push_back(
        {fault ? fault->id : FindingId("rocm-not-found"), Severity::note,
         fmt::format("passed over {} ({}={}): {}", sdk.name(), sdk.origin, sdk.root,
                     fault ? "it " + fault->message : choice.rocm->name() + " fits better")});
  }
  if (choice.rocm->version.series() != request.backend.version.series())
    choice.findings.push_back({"rocm-not-found", Severity::note,
                               fmt::format("{} builds for {}: only the minor version differs",
                                           choice.rocm->name(), request.backend.to_string())});
}

}  // namespace

Strings packages_missing_in(const RocmSdk& sdk, const Strings& packages) {
  Strings missing;
  for (const std::string& package : packages) {
    const auto same = [&](const std::string& present) { return lower(present) == lower(package); };
    if (std::ranges::any_of(sdk.packages, same)) continue;
    const Value& spelling = toolchain_facts()["rocm"]["spellings"][package];
    missing.push_back(spelling.is_null() ? package : spelling.text());
  }
  return missing;
}

void choose_rocm(const Machine& machine, const Request& request, Choice& choice) {
  std::vector<RocmSdk> fitting = machine.rocm;
  std::erase_if(fitting, [&](const RocmSdk& sdk) { return rocm_fault(sdk, request); });
  // Every ROCm torch for Windows is built against the pip SDK.
  const auto best = std::ranges::min_element(fitting, {}, [&](const RocmSdk& sdk) {
    return std::tuple(!packages_missing_in(sdk, request.rocm_packages).empty(),
                      sdk.kind == RocmSdk::Kind::hip_sdk && !request.torch_version.empty(),
                      minor_distance(sdk.version, request.backend.version));
  });
  if (best != fitting.end()) {
    choice.rocm = *best;
    note_other_rocms(machine, request, choice);
    return;
  }
  Finding finding = no_rocm_fits(machine, request);
  if (finding.id != "rocm-arch-unsupported" && may_install(request) &&
      can_install_rocm(request.backend, machine.os)) {
    choice.rocm =
        RocmSdk{.kind = RocmSdk::Kind::pip, .version = request.backend.version, .origin = "gpuwheel"};
    choice.must_install = true;
    finding.severity = Severity::warning;
    finding.hint =
        "`gpuwheel build` installs it by itself; to do it now, " + rocm_advice(machine, request.backend);
  }
  choice.findings.push_back(finding);
}

}  // namespace gpuwheel::toolchain
