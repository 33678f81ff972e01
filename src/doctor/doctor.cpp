#include "doctor/doctor.h"

#include <algorithm>
#include <future>

#include "doctor/checks.h"
#include "doctor/extensions.h"
#include "fixes/patch.h"
#include "fixes/table.h"
#include "resolve/pytorch_source.h"
#include "resolve/recipes.h"
#include "source/build_system.h"
#include "source/submodules.h"

namespace gpuwheel::doctor {
namespace {

Findings check_recipe(resolve::Host& host, const Path& folder, const resolve::Recipe& recipe) {
  Findings findings =
      resolve::is_pytorch_source(folder) ? check_pytorch_source(folder, recipe) : check_toolkit(recipe);
  append(findings, check_python(recipe));
  append(findings, check_gpus(host.gpus(), recipe));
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

// With the fixes, a build fetches a clone's submodules itself, and perhaps the headers that an archive lacks.
Findings check_project_as_built(const Path& folder, const resolve::Recipe& recipe) {
  Findings findings = check_project(folder, recipe.request.variables);
  if (resolve::is_pytorch_source(folder) ||
      fixes::is_skipped(recipe.settings.skipped_fixes, "submodules-fetched"))
    return findings;
  for (Finding& finding : findings) {
    if (finding.id != "submodule-missing") continue;
    const auto supplies_it = [&](const fixes::Fix& fix) {
      return !fix.library.sha256.empty() && contains(lower(finding.message), split(fix.id, "-").front());
    };
    if (!source::find_submodules(folder).empty.empty()) {
      finding.severity = Severity::note;
      finding.hint = "`gpuwheel build` fetches what the build needs into its own copy";
    } else if (std::ranges::any_of(fixes::all_fixes(), supplies_it)) {
      finding.severity = Severity::warning;
    }
  }
  return findings;
}

Findings foreseen_fixes(const Path& folder, const std::vector<resolve::Recipe>& recipes) {
  if (recipes.empty() || recipes.front().is_bare() || !source::is_python_project(folder)) return {};
  const fixes::ProjectText text(folder);
  fixes::AppliedFixes foreseen;
  for (const resolve::Recipe& recipe : recipes)
    append(foreseen, foresee(text, plan::target_of(recipe.cell, recipe.settings)));
  Findings notes = notes_of(foreseen);
  for (Finding& note : notes) note.message = "a build will report this fix: " + note.message;
  return notes;
}

}  // namespace

Findings check_before_build(resolve::Host& host, const Path& folder, const resolve::Recipe& recipe) {
  Findings findings = recipe.choice.findings;
  std::erase_if(findings, [](const Finding& finding) { return finding.severity != Severity::error; });
  append(findings, check_recipe(host, folder, recipe));
  append(findings, check_project_as_built(folder, recipe));
  append(findings, check_resources(measure_resources()));
  return worst_first_and_once(findings);
}

Report examine(const Path& folder, const plan::Options& options) {
  resolve::Host host;
  // nvidia-smi can take a second to wake a GPU.
  std::future<toolchain::MachineGpus> gpus = std::async(std::launch::async, [&] { return host.gpus(); });
  const resolve::Recipes recipes = resolve::find_recipes(host, folder, options);
  const resolve::Recipe first = recipes.list.empty() ? resolve::Recipe{} : recipes.list.front();
  Report report{.machine = toolchain::survey(first.request, toolchain::Scope::everything),
                .python = first.python ? first.python : environment::active_python(),
                .recipes = recipes.list,
                .findings = recipes.findings};
  report.gpus = gpus.get();
  for (const resolve::Recipe& recipe : report.recipes) {
    append(report.findings, recipe.choice.findings);
    append(report.findings, check_recipe(host, folder, recipe));
  }
  Variables shell = Variables::inherited();
  if (report.python) shell.prepend_folder("PATH", report.python->scripts);
  append(report.findings, check_project_as_built(folder, first));
  append(report.findings, foreseen_fixes(folder, report.recipes));
  append(report.findings, check_resources(measure_resources()));
  append(report.findings, check_shell(report.machine, report.gpus, shell));
  if (report.python && !resolve::is_pytorch_source(folder))
    append(report.findings, check_plain_pip(folder, *report.python));
  append(report.findings, check_wheels(folder, report.python));
  if (report.python && report.python->torch)
    append(report.findings, check_extensions(*report.python, report.gpus.archs()));
  report.findings = worst_first_and_once(report.findings);
  return report;
}

}  // namespace gpuwheel::doctor
