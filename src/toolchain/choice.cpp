#include "toolchain/choice.h"

#include <algorithm>

#include "toolchain/facts.h"
#include "toolchain/glibc.h"

namespace gpuwheel::toolchain {
namespace {

Version oldest_for_torch(const HostCompiler& compiler, const Request& request) {
  const Value needs = entry_since(toolchain_facts()["torch-needs"], Version::leading(request.torch_version));
  return Version::leading(needs[lower(compiler.family())].text());
}

std::optional<Finding> fault_for_cuda(const HostCompiler& compiler, const CudaToolkit& cuda) {
  const auto fault = [](FindingId id, std::string message) {
    return Finding{id, Severity::error, std::move(message)};
  };
  const std::string toolkit = "CUDA " + cuda.version.series().to_string();
  const HostLimits& limits = cuda.limits;
  if (!compiler.is_msvc()) {
    const int newest = compiler.kind == HostCompiler::Kind::gcc ? limits.max_gcc : limits.max_clang;
    if (newest == 0 || compiler.version.major() <= newest) return glibc_fault(compiler, cuda);
    return fault("host-compiler-too-new", fmt::format("is too new for {}, which accepts {} up to {}", toolkit,
                                                      compiler.family(), newest));
  }
  if (limits.max_msc_ver != 0 && compiler.msc_ver() > limits.max_msc_ver)
    return fault("host-compiler-too-new", fmt::format("is too new for {}, which accepts toolsets up to 14.{}",
                                                      toolkit, limits.max_msc_ver - 1900));
  if (compiler.msc_ver() < limits.min_msc_ver)
    return fault("host-compiler-too-old", fmt::format("is too old for {}, which accepts toolsets from 14.{}",
                                                      toolkit, limits.min_msc_ver - 1900));
  if (cuda.version < compiler.min_cuda)
    return fault("msvc-stl-needs-newer-cuda",
                 fmt::format("has a standard library that needs CUDA {} or newer, and refuses {}",
                             compiler.min_cuda.to_string(), toolkit));
  return std::nullopt;
}

// The user's consent covers a compiler that is too new. One that is too old fails whatever the flags.
bool can_be_overridden(const Finding& fault) {
  return fault.id != "host-compiler-too-old";
}

void refuse_compilers(const Machine& machine, const Request& request, Choice& choice) {
  const std::string advice = compiler_advice(machine, request, choice);
  if (machine.compilers.empty()) {
    const bool windows = machine.os == Os::windows;
    choice.findings.push_back(
        {windows ? FindingId("msvc-not-found") : FindingId("host-compiler-not-found"), Severity::error,
         windows ? "no Microsoft C++ compiler for x64 is installed" : "no C++ compiler is installed",
         advice});
    return;
  }
  Finding refusal{.hint = advice};
  Strings reasons;
  bool overridable = false;
  for (const HostCompiler& compiler : machine.compilers) {
    const Finding fault = *compiler_fault(compiler, request, choice);
    if (reasons.empty()) refusal.id = fault.id;
    reasons.push_back(fmt::format("{} {}", compiler.name(), fault.message));
    overridable = overridable || can_be_overridden(fault);
  }
  refusal.message = "no compiler fits: " + join(reasons, "; ");
  if (overridable)
    refusal.hint += "\nor, at your own risk, set `allow-unsupported-compiler = true` under [build]";
  choice.findings.push_back(refusal);
}

// Takes the oldest of the compilers whose only fault is being too new, as the likeliest to work.
void override_compiler_limits(const Machine& machine, const Request& request, Choice& choice) {
  Finding warning;
  for (const HostCompiler& compiler : machine.compilers) {
    const Finding fault = *compiler_fault(compiler, request, choice);
    if (!can_be_overridden(fault) || (choice.compiler && choice.compiler->version <= compiler.version))
      continue;
    choice.compiler = compiler;
    warning = {fault.id, Severity::warning,
               fmt::format("{} {}; it is used all the same, as asked", compiler.name(), fault.message)};
  }
  choice.overrides_limits = choice.compiler.has_value();
  if (choice.compiler) choice.findings.push_back(warning);
}

// Chooses a compiler that fits the toolkit of `choice`, if `choice` has a toolkit.
void choose_compiler(const Machine& machine, const Request& request, Choice& choice) {
  Findings passed_over;
  for (const HostCompiler& compiler : machine.compilers) {
    const std::optional<Finding> fault = compiler_fault(compiler, request, choice);
    if (!fault) {
      choice.compiler = compiler;
      append(choice.findings, passed_over);
      return;
    }
    passed_over.push_back(
        {fault->id, Severity::note,
         fmt::format("passed over {} ({}): it {}", compiler.name(), compiler.origin, fault->message)});
  }
  if (request.allow_unsupported_compiler) override_compiler_limits(machine, request, choice);
  if (!choice.compiler) refuse_compilers(machine, request, choice);
}

void choose_windows_sdk(const Machine& machine, const Request& request, Choice& choice) {
  // A portable toolset goes with the SDK beside it, and Visual Studio's with an installed SDK.
  std::vector<WindowsSdk> sdks = machine.windows_sdks;
  const Path portable = choice.compiler ? choice.compiler->portable : Path();
  std::ranges::stable_partition(sdks, [&](const WindowsSdk& sdk) { return sdk.portable == portable; });
  Strings reasons;
  for (const WindowsSdk& sdk : sdks) {
    if (sdk.missing.empty()) {
      choice.windows_sdk = sdk;
      break;
    }
    reasons.push_back(
        fmt::format("Windows SDK {} lacks {}", sdk.version.to_string(), join_words(sdk.missing, "and")));
  }
  if (!choice.windows_sdk)
    choice.findings.push_back({"windows-sdk-missing", Severity::error,
                               reasons.empty() ? "no Windows SDK is installed" : join(reasons, "; "),
                               windows_sdk_advice(machine, request, choice)});
  else if (!reasons.empty())
    choice.findings.push_back(
        {"windows-sdk-missing", Severity::note, "passed over what is broken: " + join(reasons, "; ")});
}

}  // namespace

std::optional<Finding> compiler_fault(const HostCompiler& compiler, const Request& request,
                                      const Choice& toolkit) {
  if (const Version oldest = oldest_for_torch(compiler, request); compiler.version < oldest)
    return Finding{"host-compiler-too-old", Severity::error,
                   fmt::format("is too old for torch {}, which needs {} or newer", request.torch_version,
                               oldest.to_string())};
  if (toolkit.cuda) return fault_for_cuda(compiler, *toolkit.cuda);
  if (toolkit.rocm && toolkit.rocm->clang_major > 0 && toolkit.rocm->clang_major < compiler.min_clang)
    return Finding{"host-compiler-too-new", Severity::error,
                   fmt::format("has a standard library that needs Clang {} or newer, and {} has Clang {}",
                               compiler.min_clang, toolkit.rocm->name(), toolkit.rocm->clang_major)};
  return std::nullopt;
}

Choice choose(const Machine& machine, const Request& request) {
  Choice choice{.findings = machine.notes};
  if (request.backend.is_cuda()) choose_cuda(machine, request, choice);
  if (request.backend.is_rocm()) choose_rocm(machine, request, choice);
  choose_compiler(machine, request, choice);
  if (machine.os == Os::windows && !machine.compilers.empty()) choose_windows_sdk(machine, request, choice);
  if (choice.compiler || !choice.cuda || choice.cuda->version.series() == request.backend.version)
    return choice;

  // The toolkit of another minor version refuses every compiler. Installing the right one needs no
  // administrator.
  Machine without = machine;
  std::erase_if(without.cuda, [&](const CudaToolkit& toolkit) { return toolkit.root == choice.cuda->root; });
  Choice other = choose(without, request);
  if (has_error(other.findings)) return choice;
  for (Finding& finding : other.findings)
    finding.message = replace_all(
        finding.message, "no CUDA toolkit is installed",
        fmt::format("CUDA {} accepts none of the compilers here", choice.cuda->version.to_string()));
  return other;
}

int minor_distance(const Version& toolkit, const Version& wanted) {
  const int newer_by = toolkit.minor() - wanted.minor();
  return newer_by <= 0 ? -newer_by : 100 + newer_by;
}

bool may_install(const Request& request) {
  return request.may_install && trim(request.variables.get("GPUWHEEL_INSTALL_TOOLKITS")) != "0";
}

bool is_root_variable(std::string_view origin) {
  return includes({"CUDA_HOME", "CUDA_PATH", "ROCM_HOME", "ROCM_PATH", "HIP_PATH"}, origin);
}

std::string summarise(const Choice& choice) {
  Strings parts;
  if (choice.cuda) parts.push_back("CUDA " + choice.cuda->version.to_string());
  if (choice.rocm) parts.push_back(choice.rocm->name());
  if (choice.compiler) parts.push_back(choice.compiler->name());
  if (choice.compiler && choice.compiler->is_manylinux)
    parts.back() += " for glibc " + choice.compiler->glibc.to_string();
  if (choice.windows_sdk) parts.push_back("Windows SDK " + choice.windows_sdk->version.to_string());
  return join_words(parts, "and");
}

}  // namespace gpuwheel::toolchain
