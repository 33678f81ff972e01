#include "build/gate.h"

#include "build/variables.h"
#include "build/workspace.h"
#include "environment/overlay.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "io/uv.h"
#include "plan/project.h"
#include "verify/load_results.h"
#include "wheel/dist_info.h"

namespace gpuwheel::build {
namespace {

void name_unset_switches(const Job& job, Finding& refusal) {
  Strings unset = plan::read_project(job.run().source.folder).gpu_switches;
  std::erase_if(unset, [&](const std::string& name) { return job.settings().env.contains(name); });
  if (unset.empty()) return;
  refusal.hint = fmt::format(
      "the project left out its GPU sources, and its setup.py reads {}: set what it needs with `--env "
      "NAME=1`, or in `env` of [build]",
      join_words(unset, "and"));
}

// What data/python/load_check.py is asked to do with the wheel that is installed in `folder`/site.
Value load_request(const Path& folder, const verify::Report& report, const Cell& cell, const Path& stub) {
  constexpr int seconds_for_each = 600;
  Strings gpus;
  for (const Arch& arch : cell.archs) gpus.push_back(arch.code_name());
  Value binaries = Value::array();
  for (const std::string& member : report.binaries)
    if (const std::string file = wheel::installed_name(member); !file.empty())
      binaries.push(Value::table({{"member", member}, {"file", file}}));
  return Value::table({{"site", folder / "site"},
                       {"binaries", binaries},
                       {"packages", report.packages},
                       {"drivers", driver_libraries(cell)},
                       {"gpus", gpus},
                       {"stub", stub},
                       {"seconds", seconds_for_each},
                       {"answer", folder / "loaded.json"}});
}

verify::LoadVerdict run_load_check(Job& job, const environment::Session& session, const Value& request) {
  const Path folder = job.work() / "gate";
  if (request["binaries"].items().empty() && request["packages"].items().empty()) return {};
  write_file(folder / "load.json", to_json(request));
  job.require("loading the wheel after torch",
              session.script("load_check", {(folder / "load.json").string()}, folder / "empty"),
              "cannot import torch");
  return verify::judge_loads(read_json(folder / "loaded.json"));
}

// Returns whether any had to be installed.
bool add_requirements(environment::Session& session, const Strings& requirements, const std::string& purpose,
                      const Path& site) {
  const std::string before = session.variables().get("GPUWHEEL_OVERLAYS");
  session.require(requirements, purpose);
  if (session.variables().get("GPUWHEEL_OVERLAYS") == before) return false;
  // Again, so that no other release of the package comes before it.
  session.add_folder(site);
  return true;
}

// A machine without Visual Studio may lack the Visual C++ runtime, which the toolset holds too. torch looks
// for it on PATH, and Python only in the folders that it is given.
void offer_visual_cpp_runtime(const toolchain::Toolchain& toolchain, Variables& variables) {
  const Path toolset = toolchain.variables.get("VCToolsInstallDir");
  if (toolset.empty() || host_os() != Os::windows) return;
  Strings folders{(toolset / "bin" / "Hostx64" / "x64").string()};
  for (const Path& redistributable : list_folder((toolset / "../../../Redist/MSVC").lexically_normal()))
    for (const Path& part : list_folder(redistributable / "x64"))
      if (is_folder(part)) folders.push_back(part.string());
  variables.set("GPUWHEEL_DLL_FOLDERS", join(folders, ";"));
  variables.set("PATH", fmt::format("{};{}", variables.get("PATH"), join(folders, ";")));
}

void run_test(Job& job, environment::Session session, Strings requirements) {
  const Path folder = job.work() / "gate";
  append(requirements, job.settings().test_requirements);
  add_requirements(session, requirements, "requirements of the test", folder / "site");
  // No Python reads the .pth files of a folder on PYTHONPATH by itself.
  write_file(
      folder / "hook" / "sitecustomize.py",
      "import os, site\nfor folder in os.environ['GPUWHEEL_OVERLAYS'].split(os.pathsep):\n    "
      "site.addsitedir(folder)\n"
      "for folder in filter(os.path.isdir, os.environ.get('GPUWHEEL_DLL_FOLDERS', '').split(';')):\n    "
      "os.add_dll_directory(folder)\n");
  session.variables().prepend_folder("PYTHONPATH", folder / "hook");
  session.variables().append_word("PYTEST_ADDOPTS", "-p no:cacheprovider");
  run_test_command(job, [&](const Strings& argv) { return session.command(argv, folder / "empty"); });
}

}  // namespace

verify::Options gate_options(const Job& job) {
  verify::Options options;
  options.archs = job.cell().archs;
  options.backend = job.cell().backend.kind;
  options.require_device_code = job.settings().require_device_code && !job.cell().backend.is_cpu();
  options.debug = job.cell().config() == "Debug";
  options.strict = true;
  options.allow_missing_kernels = job.settings().allow_missing_kernels;
  return options;
}

void add_report(Job& job, const verify::Report& report) {
  job.result().device_code = report.device_code;
  for (Finding finding : report.findings) {
    // The note warns of a crash that the toolchain's _DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR has ruled out.
    if (finding.id == "msvc-runtime-too-old" && finding.severity == Severity::note) continue;
    if (finding.id == "no-device-code" && finding.severity == Severity::error && report.device_code.empty())
      name_unset_switches(job, finding);
    job.add_finding(finding);
  }
}

Strings driver_libraries(const Cell& cell) {
  if (!cell.backend.is_cuda()) return {};
  return cell.target.os == Os::windows ? Strings{"nvcuda.dll", "nvml.dll"}
                                       : Strings{"libcuda.so.1", "libnvidia-ml.so.1"};
}

bool pass_gate(Job& job, const Path& wheel, const environment::Python& python,
               const toolchain::Toolchain& toolchain) {
  job.progress().begin("reading the device code");
  const verify::Report report = verify::verify_wheel(wheel, gate_options(job));
  add_report(job, report);
  if (has_error(report.findings)) return false;

  const Path folder = job.work() / "gate";
  create_folder(folder / "empty");
  job.require(
      "installing the wheel into a temporary folder",
      uv_command({"pip", "install", "--offline", "--no-cache", "--no-deps", "--python",
                  python.executable.string(), "--target", (folder / "site").string(), wheel.string()}),
      "the wheel does not install");
  environment::Session session(python, test_variables(job), job.runner());
  session.add_folder(folder / "site");
  offer_visual_cpp_runtime(toolchain, session.variables());
  const Path stub = toolchain.driver_stub.empty() ? Path() : folder / "stub" / "libcuda.so.1";
  if (!stub.empty()) copy_whole_file(toolchain.driver_stub, stub);
  const Value request = load_request(folder, report, job.cell(), stub);
  verify::LoadVerdict loads = run_load_check(job, session, request);
  try {
    // The package may look for a dependency in its own way, or meet another version than it asks for.
    if (loads.package_failed &&
        add_requirements(session, report.requirements, "requirements of the wheel", folder / "site"))
      loads = run_load_check(job, session, request);
  } catch (const Error& error) {
    loads.findings.push_back(error.finding());
  }
  if (!loads.unloaded.empty())
    append(loads.findings, verify::resolve_imports(wheel, python.executable, loads.unloaded));
  add_report(job, {.findings = loads.findings, .device_code = report.device_code});
  if (has_error(job.result().findings)) return false;

  if (loads.used_stub) session.variables().prepend_folder("LD_LIBRARY_PATH", stub.parent_path());
  if (!job.settings().test.empty()) run_test(job, session, report.requirements);
  return !has_error(job.result().findings);
}

}  // namespace gpuwheel::build
