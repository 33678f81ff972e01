#include <algorithm>

#include "io/knowledge.h"
#include "toolchain/choice.h"
#include "toolchain/facts.h"
#include "toolchain/glibc.h"

namespace gpuwheel::toolchain {
namespace {

bool compiles(const CudaToolkit& toolkit, const Arch& arch) {
  const bool listed = std::ranges::find(toolkit.sms, arch.sm) != toolkit.sms.end();
  if (!toolkit.sms.empty() && (!listed || arch.suffix == '\0')) return listed;
  // nvcc's own list leaves out the `a` and `f` forms.
  const CudaFacts* facts = compatibility().find_cuda(toolkit.version);
  return facts == nullptr || std::ranges::any_of(facts->targets, [&](const Arch& target) {
           return target.sm == arch.sm && target.suffix == arch.suffix;
         });
}

bool lacks_compiler(const CudaToolkit& toolkit, const Machine& machine, const Request& request) {
  return std::ranges::all_of(machine.compilers, [&](const HostCompiler& compiler) {
    return compiler_fault(compiler, request, {.cuda = toolkit}).has_value();
  });
}

// Why `toolkit` will not do; nothing when it will. The message goes on from the toolkit's name.
std::optional<Finding> toolkit_fault(const CudaToolkit& toolkit, const Machine& machine,
                                     const Request& request) {
  if (toolkit.version.major() != request.backend.version.major())
    return Finding{"cuda-torch-mismatch", Severity::error,
                   fmt::format("is not the CUDA {} that {} needs", request.backend.version.major(),
                               request.backend.to_string())};
  Strings missing = toolkit.missing_headers;
  if (!request.torch_version.empty()) append(missing, toolkit.missing_torch_headers);
  if (!missing.empty())
    return Finding{"cuda-component-missing", Severity::error, "lacks " + join_words(missing, "and")};
  Archs unknown = request.archs;
  std::erase_if(unknown, [&](const Arch& arch) { return compiles(toolkit, arch); });
  if (!unknown.empty())
    return Finding{"arch-unsupported-by-toolkit", Severity::error,
                   "cannot compile for " + join_words(to_strings(unknown), "or")};
  // Another compiler of this system would use the same glibc, so it takes another toolkit.
  for (const HostCompiler& compiler : machine.compilers)
    if (const std::optional<Finding> clash = glibc_fault(compiler, toolkit);
        clash && lacks_compiler(toolkit, machine, request))
      return Finding{
          clash->id, Severity::error,
          fmt::format("has headers that clash with the math.h of glibc {}", compiler.glibc.to_string())};
  return std::nullopt;
}

std::string toolkit_label(const CudaToolkit& toolkit) {
  const bool named = is_root_variable(toolkit.origin);
  return fmt::format("CUDA {} ({}{})", toolkit.version.to_string(), named ? toolkit.origin + "=" : "",
                     toolkit.root);
}

// The toolkit nearest in version that has a compiler to go with it, else the nearest toolkit.
std::optional<CudaToolkit> best_toolkit(const Machine& machine, const Request& request) {
  std::vector<CudaToolkit> fitting = machine.cuda;
  std::erase_if(fitting,
                [&](const CudaToolkit& toolkit) { return toolkit_fault(toolkit, machine, request); });
  const auto best = std::ranges::min_element(fitting, {}, [&](const CudaToolkit& toolkit) {
    return std::pair(lacks_compiler(toolkit, machine, request),
                     minor_distance(toolkit.version, request.backend.version));
  });
  return best == fitting.end() ? std::nullopt : std::optional(*best);
}

// Adds a note for each unused toolkit that the user pointed at, or may have expected.
void note_other_toolkits(const Machine& machine, const Request& request, Choice& choice) {
  const CudaToolkit& chosen = *choice.cuda;
  for (const CudaToolkit& toolkit : machine.cuda) {
    if (toolkit.root == chosen.root) continue;
    const std::optional<Finding> fault = toolkit_fault(toolkit, machine, request);
    const bool expected = fault && toolkit.version.series() == request.backend.version;
    if (!is_root_variable(toolkit.origin) && !expected) continue;
    choice.findings.push_back({fault ? fault->id : FindingId("cuda-torch-mismatch"), Severity::note,
                               fmt::format("passed over {}: {}", toolkit_label(toolkit),
                                           fault ? "it " + fault->message
                                                 : "CUDA " + chosen.version.to_string() + " fits better")});
  }
  if (chosen.version.series() != request.backend.version)
    choice.findings.push_back(
        {"cuda-torch-mismatch", Severity::note,
         fmt::format("CUDA {} builds for {}: only the minor version differs, which torch accepts",
                     chosen.version.to_string(), request.backend.to_string()),
         fmt::format("for an exact match, run `gpuwheel toolkit install {}`", request.backend.to_string())});
}

// What is wrong with the toolkit that came nearest.
Finding no_toolkit_fits(const Machine& machine, const Request& request) {
  Strings arguments = {request.backend.to_string()};
  for (const std::string& library : request.cuda_libraries) arguments.push_back("--with " + library);
  Finding finding{
      "cuda-not-found", Severity::error, "no CUDA toolkit is installed",
      fmt::format("run `gpuwheel toolkit install {}`; it needs no administrator", join(arguments, " "))};
  Strings reasons;
  for (const CudaToolkit& toolkit : machine.cuda) {
    const Finding fault = *toolkit_fault(toolkit, machine, request);
    if (reasons.empty() || finding.id == "cuda-torch-mismatch") finding.id = fault.id;
    reasons.push_back(fmt::format("{} {}", toolkit_label(toolkit), fault.message));
  }
  if (!reasons.empty()) finding.message = "no CUDA toolkit fits: " + join(reasons, "; ");
  return finding;
}

}  // namespace

void choose_cuda(const Machine& machine, const Request& request, Choice& choice) {
  choice.cuda = best_toolkit(machine, request);
  if (choice.cuda) {
    note_other_toolkits(machine, request, choice);
    return;
  }
  // From here on the table stands in for the toolkit, so that a download that cannot help is never begun.
  const Version& version = request.backend.version;
  choice.cuda = CudaToolkit{.version = version, .origin = "gpuwheel", .limits = tabled_limits(version)};
  Finding finding = no_toolkit_fits(machine, request);
  if (const std::optional<Finding> fault = toolkit_fault(*choice.cuda, machine, request)) {
    finding = {fault->id, Severity::error, fmt::format("CUDA {} {}", version.to_string(), fault->message),
               "ask for other architectures with --arch, or for another backend"};
  } else if (!is_since(version, toolchain_facts()["cuda"]["archives"]["since"])) {
    finding.hint = fmt::format("install CUDA {} with NVIDIA's installer", version.to_string());
  } else if (may_install(request)) {
    choice.must_install = true;
    finding.severity = Severity::warning;
    finding.hint = fmt::format("`gpuwheel build` installs CUDA {} by itself; to do it now, {}",
                               version.to_string(), finding.hint);
  }
  choice.findings.push_back(finding);
}

}  // namespace gpuwheel::toolchain
