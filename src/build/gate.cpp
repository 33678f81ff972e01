#include "build/gate.h"

#include <algorithm>

#include "build/variables.h"
#include "build/workspace.h"
#include "environment/overlay.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "io/uv.h"
#include "plan/project.h"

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

Finding load_failure(const std::string& binary, const std::string& error) {
  Finding finding{"unknown", Severity::error, fmt::format("{} does not load: {}", binary, error), ""};
  const auto mentions = [&](const Strings& parts) {
    return std::ranges::any_of(parts, [&](const std::string& part) { return contains(error, part); });
  };
  if (mentions({"GLIBCXX_", "CXXABI_"})) {
    finding.id = "libstdcxx-too-old";
    finding.hint =
        "this Python loads an older libstdc++ than the compiler's: update it, or set CXX to an older "
        "compiler";
  } else if (mentions({"undefined symbol: _ZN2at", "undefined symbol: _ZNK2at", "undefined symbol: _ZN3c10",
                       "undefined symbol: _ZNK3c10", "undefined symbol: _ZN5torch", "WinError 127"})) {
    finding.id = "torch-abi-mismatch";
    finding.hint =
        "it uses a part of torch that this torch lacks, or was linked with a file built for another torch";
  } else if (mentions({"undefined symbol"})) {
    finding.id = "unresolved-symbol-at-link";
    finding.hint = "a source file or a library was left out of the build";
  } else if (mentions({"cannot open shared object", "Could not find module", "DLL load failed"})) {
    finding.id = "dll-not-found";
    finding.hint = "bundle the library with `repair = true` in [build], or link it statically";
  }
  return finding;
}

// Where an installer puts a member of the wheel; empty for scripts and data, which Python never loads.
std::string installed_name(std::string_view member) {
  const std::size_t slash = member.find('/');
  if (slash == std::string_view::npos || !member.substr(0, slash).ends_with(".data"))
    return std::string(member);
  member.remove_prefix(slash + 1);
  return consume(member, "platlib/") || consume(member, "purelib/") ? std::string(member) : "";
}

Strings requirements_of(const Path& site) {
  Strings requirements;
  for (const Path& folder : list_folder(site)) {
    if (folder.extension() != ".dist-info") continue;
    for (const std::string& line : split_lines(read_text(folder / "METADATA"))) {
      if (line.empty()) break;
      if (std::string_view value = line; consume(value, "Requires-Dist:"))
        requirements.emplace_back(trim(value));
    }
  }
  return requirements;
}

// Returns whether all binaries loaded.
bool load_binaries(Job& job, environment::Session& session, const Strings& members, const Path& driver_stub) {
  const Path folder = job.work() / "gate";
  const Path stub = driver_stub.empty() ? Path() : folder / "stub" / "libcuda.so.1";
  if (!stub.empty()) copy_whole_file(driver_stub, stub);
  Strings binaries;
  for (const std::string& member : members)
    if (const std::string name = installed_name(member); !name.empty()) binaries.push_back(name);
  if (binaries.empty()) return true;
  write_file(folder / "load.json", to_json(Value::table({{"site", folder / "site"},
                                                         {"binaries", binaries},
                                                         {"drivers", driver_libraries(job.cell())},
                                                         {"stub", stub},
                                                         {"answer", folder / "loaded.json"}})));
  job.require("loading the wheel after torch",
              session.script("load_check", {(folder / "load.json").string()}, folder / "empty"),
              "cannot import torch");

  bool all_loaded = true;
  const Value results = read_json(folder / "loaded.json");
  for (const Value& result : results.items()) {
    const std::string& binary = result["binary"].text();
    if (result["missing_driver"].text().empty() && !result["error"].text().empty()) {
      job.add_finding(load_failure(binary, result["error"].text()));
    } else if (!result["error"].text().empty()) {
      job.add_finding({"load-not-run", Severity::warning,
                       fmt::format("{} was not loaded: it needs {}, which comes with the GPU driver", binary,
                                   result["missing_driver"].text()),
                       "import it once on a machine with a GPU"});
    } else if (result["stubbed"].boolean()) {
      session.variables().prepend_folder("LD_LIBRARY_PATH", stub.parent_path());
      job.add_finding(
          {"driver-stub", Severity::note,
           fmt::format("{} was loaded with the toolkit's stub in place of the GPU driver", binary), ""});
    }
    if (const std::string& name = result["other_name"].text(); !name.empty())
      job.add_finding({"module-name-mismatch", Severity::warning,
                       fmt::format("{} cannot be imported: it defines a module named `{}`", binary, name),
                       "give PYBIND11_MODULE the name of the file, or TORCH_EXTENSION_NAME"});
    all_loaded = all_loaded && result["error"].text().empty();
  }
  return all_loaded;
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

void run_test(Job& job, environment::Session session) {
  const Path folder = job.work() / "gate";
  Strings requirements = requirements_of(folder / "site");
  append(requirements, job.settings().test_requirements);
  session.require(requirements, "requirements of the test");
  // Again, so that no other release of the package comes before it.
  session.add_folder(folder / "site");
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
  const bool loaded = load_binaries(job, session, report.binaries, toolchain.driver_stub);
  if (has_error(job.result().findings)) return false;
  if (job.settings().test.empty()) return true;
  if (loaded)
    run_test(job, session);
  else
    job.add_finding({"load-not-run", Severity::warning,
                     "the test was not run, because the wheel needs the GPU driver", ""});
  return !has_error(job.result().findings);
}

}  // namespace gpuwheel::build
