#include "doctor/target.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "doctor/pytorch_source.h"
#include "io/knowledge.h"
#include "plan/inputs.h"
#include "toolchain/gpus.h"
#include "toolchain/machine.h"

namespace gpuwheel::doctor {
namespace {

// As PyTorch's own build decides: by its switches, and else by what is installed.
Backend installed_backend(const toolchain::Request& request) {
  const toolchain::Machine machine = toolchain::survey(request, toolchain::Scope::everything);
  const auto says = [&](const char* name, const Strings& words) {
    return includes(words, upper(trim(request.variables.get(name))));
  };
  const Strings off = {"0", "OFF", "FALSE", "NO"};
  const bool wants_rocm = says("USE_ROCM", {"1", "ON", "TRUE", "YES"});
  if (!machine.cuda.empty() && !wants_rocm && !says("USE_CUDA", off))
    return {Backend::Kind::cuda, machine.cuda.front().version.series()};
  if (!machine.rocm.empty() && !says("USE_ROCM", off))
    return {Backend::Kind::rocm, machine.rocm.front().version.series()};
  return wants_rocm ? compatibility().amd_windows.back().backend : Backend{};
}

std::vector<Target> bare_targets(const Path& folder, const plan::Options& options) {
  const plan::Request asked = plan::read_request(options);
  const std::optional<environment::Python> python =
      asked.interpreters.empty() ? environment::active_python() : asked.interpreters.front();
  plan::PlannedCell planned{{.target = {host_os()}}, {.env = asked.env}};
  const Archs archs =
      asked.arch ? gpu_names().parse_list(asked.arch->list, toolchain::find_gpus().archs()) : Archs{};

  std::vector<Backend> backends;
  if (asked.axes.contains(plan::Axis::backend))
    for (const std::string& text : asked.axes.at(plan::Axis::backend))
      backends.push_back(Backend::parse(text).value_or(Backend{}));
  else
    backends.push_back(installed_backend(make_target(planned, python, Variables::inherited()).request));

  std::vector<Target> targets;
  for (const Backend& backend : backends) {
    planned.cell.backend = backend;
    planned.cell.archs = archs;
    std::erase_if(planned.cell.archs,
                  [&](const Arch& arch) { return backend.is_cpu() || arch.is_amd() != backend.is_rocm(); });
    if (!planned.cell.archs.empty())
      planned.settings.env[backend.is_rocm() ? "PYTORCH_ROCM_ARCH" : "TORCH_CUDA_ARCH_LIST"] =
          join(to_strings(planned.cell.archs), ";");
    targets.push_back(make_target(planned, python, Variables::inherited()));
    if (is_pytorch_source(folder)) add_pytorch_needs(folder, targets.back());
  }
  return targets;
}

Targets planned_targets(const Path& folder, const plan::Options& options) {
  const plan::Plan plan = plan::make_plan(folder, options);
  Targets targets{.findings = plan.notes};
  std::map<Path, std::optional<environment::Python>> pythons = {{Path(), std::nullopt}};
  for (const plan::PlannedCell& planned : plan.cells) {
    if (planned.cell.target.os != host_os()) continue;
    const Path& interpreter = planned.cell.interpreter();
    if (!pythons.contains(interpreter)) pythons[interpreter] = environment::probe_python(interpreter);
    targets.list.push_back(make_target(planned, pythons[interpreter], Variables::inherited()));
  }
  if (targets.list.empty() && !plan.cells.empty())
    targets.findings.push_back({"configuration", Severity::warning,
                                fmt::format("no cell is for {}, so none was checked", to_string(host_os())),
                                "each system builds its own wheels: run this on the other one"});
  return targets;
}

}  // namespace

Target make_target(const plan::PlannedCell& planned, std::optional<environment::Python> python,
                   Variables variables) {
  Target target{planned.cell, planned.settings, std::move(python)};
  // Before the choice, so that CXX or CUDA_HOME in `env` is weighed like an inherited one.
  plan::apply_env(planned.settings, variables);
  target.request = {.backend = planned.cell.backend,
                    .archs = planned.cell.archs,
                    .torch_version = planned.cell.torch().to_string(),
                    .variables = std::move(variables),
                    .allow_unsupported_compiler = planned.settings.allow_unsupported_compiler};
  if (target.python) {
    target.request.python_prefix = target.python->prefix;
    target.request.import_path = target.python->import_path;
  }
  return target;
}

Targets find_targets(const Path& folder, const plan::Options& options) {
  if (is_pytorch_source(folder)) return {bare_targets(folder, options), {}};
  try {
    return planned_targets(folder, options);
  } catch (const Error& error) {
    // A fault in the options or the configuration has no id, and is the user's to mend first.
    const bool no_such_wheel = contains(error.what(), "leaves no cell") && !options.backend.empty() &&
                               options.torch.empty() && options.only.empty() && options.os.empty();
    if (error.id() == "unknown" && !no_such_wheel) throw;
    Finding finding = error.finding();
    if (error.id() == "unknown") finding = {"no-cells", Severity::note, finding.message, finding.hint};
    return {bare_targets(folder, options), {finding}};
  }
}

}  // namespace gpuwheel::doctor
