#include "plan/plan.h"

#include <algorithm>
#include <memory>

#include "environment/windows_python.h"
#include "io/knowledge.h"
#include "plan/expand.h"
#include "plan/glibc.h"
#include "plan/label.h"
#include "platform/files.h"

namespace gpuwheel::plan {
namespace {

template <typename Ask>
auto remembered(Ask ask) {
  return [ask, answer = std::make_shared<std::optional<decltype(ask())>>()] {
    if (!answer->has_value()) answer->emplace(ask());
    return **answer;
  };
}

template <typename Read>
void for_option(std::string_view option, const Read& read) {
  try {
    read();
  } catch (const Error& error) {
    throw Error::usage(fmt::format("--{}: {}", option, error.what()), error.cause(), error.hint());
  }
}

// `python3.12` is a version; `python`, `.venv` and `C:\Python312\python.exe` are not.
bool names_interpreter(const std::string& text) {
  if (text.find_first_of("/\\") != std::string::npos) return true;
  if (PythonVersion::parse(text)) return false;
  return status_of(text).kind != FileStatus::Kind::missing || find_program(text, Variables::inherited());
}

void add_axis_option(Axis axis, const Strings& texts, Request& request) {
  for (const std::string& text : texts) {
    if (axis == Axis::python && names_interpreter(text))
      request.interpreters.push_back(environment::is_windows_python_on_linux(text)
                                         ? environment::read_windows_python(text)
                                         : environment::probe_python(text));
    else
      for_option(to_string(axis), [&] { add_values(axis, text, request.axes[axis]); });
  }
}

// Most services set CI. The other names are those of Azure Pipelines, Jenkins, TeamCity and CodeBuild.
bool runs_in_ci(const Variables& variables) {
  return std::ranges::any_of(
      Strings{"CI", "TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ID"},
      [&](const std::string& name) { return !includes({"", "0", "false"}, lower(variables.get(name))); });
}

}  // namespace

toolchain::MachineGpus Machine::default_gpus(Os target) const {
  return target == os && !runs_in_ci(variables) ? gpus() : toolchain::MachineGpus{};
}

bool Inputs::is_for_gpus() const {
  const auto names_gpus = [](const Layer& layer) {
    return !layer.keys["cuda"].is_null() || !layer.keys["rocm"].is_null();
  };
  return request.arch || std::ranges::any_of(config.layers, names_gpus) || project.has_gpu_code();
}

Request read_request(const Options& options) {
  Request request{.only = split(join(options.only, ","), ", "),
                  .label = options.label,
                  .trim_archs = options.trim_archs,
                  .no_fixes = options.no_fixes,
                  .no_slim = options.no_slim};
  if (request.only.empty() && !options.only.empty())
    throw Error::usage("--only: the pattern is empty", "", R"(write it like --only "*-cp312-*")");
  add_axis_option(Axis::os, options.os, request);
  add_axis_option(Axis::cpu, options.cpu, request);
  add_axis_option(Axis::python, options.python, request);
  add_axis_option(Axis::torch, options.torch, request);
  add_axis_option(Axis::backend, options.backend, request);
  if (!options.arch.empty()) {
    request.arch = {join(options.arch, ";"), "--arch"};
    for_option("arch", [&] {
      if (gpu_names().parse_list(request.arch->list, Archs{Arch{}}).empty())
        throw Error::usage("the list is empty", "", "name an architecture, such as 8.6, Ampere or native");
    });
  }
  for (const std::string& entry : options.env) {
    const std::size_t sign = entry.find('=');
    // A name alone passes a credential on without showing it in the list of processes.
    if (const auto inherited = Variables::inherited().find(entry); inherited && sign == std::string::npos) {
      request.env[entry] = *inherited;
      continue;
    }
    if (sign == 0 || sign == std::string::npos)
      throw Error::usage(fmt::format("--env: `{}` is not NAME=VALUE", printable(entry)), "",
                         "write it like --env MY_SWITCH=1, or name a variable that is set");
    request.env[entry.substr(0, sign)] = entry.substr(sign + 1);
  }
  if (options.glibc) for_option("glibc", [&] { request.glibc = read_glibc(*options.glibc); });
  if (options.label) for_option("label", [&] { check_label(*options.label); });
  return request;
}

Machine this_machine() {
  return {.os = host_os(),
          .variables = Variables::inherited(),
          .gpus = remembered([] { return toolchain::find_gpus(); }),
          .active_python = remembered(environment::active_python),
          .cpu = host_cpu()};
}

Machine neutral_machine() {
  Variables variables(Os::linux);
  variables.set(default_glibc_variable, "torch");
  return {.systems = {"windows", "linux"},
          .variables = variables,
          .gpus = [] { return toolchain::MachineGpus{}; },
          .active_python = [] { return std::optional<environment::Python>(); }};
}

void warn_of_missing_patches(Plan& plan) {
  for (const PlannedCell& planned : plan.cells) {
    for (const Path& patch : planned.settings.patches) {
      const Finding warning{"configuration", Severity::warning,
                            fmt::format("the patch `{}` does not exist", patch),
                            "a patch is named relative to the configuration file"};
      if (!is_file(patch) && std::ranges::count(plan.notes, warning) == 0) plan.notes.push_back(warning);
    }
  }
}

Plan make_plan(const Path& folder, const Options& options) {
  Plan plan = expand({.project = read_project(folder),
                      .config = find_config(folder, options.config),
                      .request = read_request(options),
                      .machine = this_machine()});
  warn_of_missing_patches(plan);
  return plan;
}

}  // namespace gpuwheel::plan
