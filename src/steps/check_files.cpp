#include "steps/check_files.h"

#include "plan/project.h"

namespace gpuwheel::steps {
namespace {

verify::Options what_the_cell_asks(const resolve::Recipe& recipe) {
  verify::Options options;
  options.archs = recipe.cell.archs;
  options.backend = recipe.cell.backend.kind;
  options.require_device_code = recipe.settings.require_device_code && !recipe.cell.backend.is_cpu();
  options.debug = recipe.cell.config() == "Debug";
  options.strict = true;
  options.allow_missing_kernels = recipe.settings.allow_missing_kernels;
  return options;
}

void name_unset_switches(const Path& project, const plan::Settings& settings, Finding& refusal) {
  Strings unset = plan::read_project(project).gpu_switches;
  std::erase_if(unset, [&](const std::string& name) { return settings.env.contains(name); });
  if (unset.empty()) return;
  refusal.hint = fmt::format(
      "the project left out its GPU sources, and its setup.py reads {}: set what it needs with `--env "
      "NAME=1`, or in `env` of [build]",
      join_words(unset, "and"));
}

}  // namespace

verify::Report check_files(const Candidate& candidate, const resolve::Recipe& recipe) {
  const verify::Options options = what_the_cell_asks(recipe);
  verify::Report report = recipe.library ? verify::verify_library(candidate.file, options)
                                         : verify::verify_wheel(candidate.file, options);
  // The note warns of a crash that the toolchain's _DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR has ruled out.
  std::erase_if(report.findings, [](const Finding& finding) {
    return finding.id == "msvc-runtime-too-old" && finding.severity == Severity::note;
  });
  for (Finding& finding : report.findings)
    if (finding.id == "no-device-code" && finding.severity == Severity::error && report.device_code.empty())
      name_unset_switches(candidate.project, recipe.settings, finding);
  return report;
}

}  // namespace gpuwheel::steps
