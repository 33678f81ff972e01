#include "doctor/doctor.h"

#include <algorithm>
#include <future>
#include <map>

#include "doctor/checks.h"
#include "doctor/pytorch_source.h"

namespace gpuwheel::doctor {
namespace {

Findings check_target(const Path& folder, const toolchain::Machine& machine,
                      const toolchain::MachineGpus& gpus, const Verdict& verdict) {
  const auto& [target, choice] = verdict;
  Findings findings = is_pytorch_source(folder) ? check_pytorch_source(folder, machine, target, choice)
                                                : check_toolkit(machine, target, choice);
  append(findings, check_python(target, choice));
  append(findings, check_gpus(gpus, target, choice));
  return findings;
}

Findings worst_first_and_once(const Findings& findings) {
  Findings tidy;
  for (const Finding& finding : findings) {
    // The plan and the doctor both notice a CPU torch, in their own words.
    const auto same = [&](const Finding& known) {
      return known.id == finding.id && (known.message == finding.message || finding.id == "torch-cpu-only");
    };
    if (std::ranges::none_of(tidy, same)) tidy.push_back(finding);
  }
  std::ranges::stable_sort(tidy, {}, &Finding::severity);
  return tidy;
}

// Cells that share an environment and variables other than their architectures see the same machine.
std::string survey_key(const toolchain::Request& request) {
  std::string key = fmt::format("{}|{}", request.python_prefix, static_cast<int>(request.backend.kind));
  for (const auto& [name, value] : request.variables.entries())
    if (!contains(name, "ARCH") && !name.ends_with("_FLAGS")) key += fmt::format("|{}={}", name, value);
  return key;
}

}  // namespace

Findings check_before_build(const Path& folder, const Target& target) {
  const toolchain::Machine machine = toolchain::survey(target.request);
  const Verdict verdict{target, toolchain::choose(machine, target.request)};
  Findings findings = verdict.choice.findings;
  std::erase_if(findings, [](const Finding& finding) { return finding.severity != Severity::error; });
  append(findings, check_target(folder, machine, toolchain::find_gpus(), verdict));
  append(findings, check_project(folder, target.request.variables));
  append(findings, check_resources(measure_resources()));
  return worst_first_and_once(findings);
}

Report examine(const Path& folder, const plan::Options& options) {
  // nvidia-smi can take a second to wake a GPU.
  std::future<toolchain::MachineGpus> gpus =
      std::async(std::launch::async, [] { return toolchain::find_gpus(); });
  const Targets targets = find_targets(folder, options);
  const Target first = targets.list.empty() ? Target{} : targets.list.front();
  Report report{.machine = toolchain::survey(first.request, toolchain::Scope::everything),
                .python = first.python ? first.python : environment::active_python(),
                .findings = targets.findings};
  report.gpus = gpus.get();

  std::map<std::string, toolchain::Machine> machines = {{survey_key(first.request), report.machine}};
  for (const Target& target : targets.list) {
    const std::string key = survey_key(target.request);
    if (!machines.contains(key)) machines[key] = toolchain::survey(target.request);
    report.verdicts.push_back({target, toolchain::choose(machines[key], target.request)});
    append(report.findings, report.verdicts.back().choice.findings);
    append(report.findings, check_target(folder, machines[key], report.gpus, report.verdicts.back()));
  }
  Variables shell = Variables::inherited();
  if (report.python) shell.prepend_folder("PATH", report.python->scripts);
  append(report.findings, check_project(folder, first.request.variables));
  append(report.findings, check_resources(measure_resources()));
  append(report.findings, check_shell(report.machine, report.gpus, shell));
  if (report.python && !is_pytorch_source(folder))
    append(report.findings, check_plain_pip(folder, *report.python));
  append(report.findings, check_wheels(folder, report.python));
  report.findings = worst_first_and_once(report.findings);
  return report;
}

}  // namespace gpuwheel::doctor
