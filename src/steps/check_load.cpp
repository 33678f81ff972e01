#include "steps/check_load.h"

#include "base/error.h"
#include "environment/overlay.h"
#include "io/archive.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "io/uv.h"
#include "steps/commands.h"
#include "verify/load_results.h"
#include "wheel/dist_info.h"

namespace gpuwheel::steps {
namespace {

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

verify::LoadVerdict run_load_check(const environment::Session& session, const Value& request,
                                   const Path& folder, Runner& runner) {
  if (request["binaries"].items().empty() && request["packages"].items().empty()) return {};
  write_file(folder / "load.json", to_json(request));
  runner.run("loading the wheel after torch",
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

void run_test(const Candidate& wheel, const plan::Settings& settings, environment::Session session,
              Strings requirements, Runner& runner) {
  const Path& folder = wheel.scratch;
  append(requirements, settings.test_requirements);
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
  run_test_command(
      settings, {wheel.project}, [&](const Strings& argv) { return session.command(argv, folder / "empty"); },
      runner);
}

}  // namespace

Strings driver_libraries(const Cell& cell) {
  if (!cell.backend.is_cuda()) return {};
  return cell.target.os == Os::windows ? Strings{"nvcuda.dll", "nvml.dll"}
                                       : Strings{"libcuda.so.1", "libnvidia-ml.so.1"};
}

void check_load(const Candidate& wheel, const verify::Report& files, const resolve::Recipe& recipe,
                const toolchain::Toolchain& toolchain, const LoadInputs& inputs, Runner& runner) {
  const environment::Python& python = *recipe.python;
  const Path& folder = wheel.scratch;
  create_folder(folder / "empty");
  runner.run(
      "installing the wheel into a temporary folder",
      uv_command({"pip", "install", "--offline", "--no-cache", "--no-deps", "--python",
                  python.executable.string(), "--target", (folder / "site").string(), wheel.file.string()}),
      "the wheel does not install");
  environment::Session session(python, inputs.variables, runner.for_environment());
  session.add_wheels(inputs.wheels, "wheels of the other projects");
  session.add_folder(folder / "site");
  offer_visual_cpp_runtime(toolchain, session.variables());
  const Path stub = toolchain.driver_stub.empty() ? Path() : folder / "stub" / "libcuda.so.1";
  if (!stub.empty()) copy_whole_file(toolchain.driver_stub, stub);
  const Value request = load_request(folder, files, recipe.cell, stub);
  verify::LoadVerdict loads = run_load_check(session, request, folder, runner);
  try {
    // The package may look for a dependency in its own way, or meet another version than it asks for.
    if (loads.package_failed &&
        add_requirements(session, files.requirements, "requirements of the wheel", folder / "site"))
      loads = run_load_check(session, request, folder, runner);
  } catch (const Error& error) {
    loads.findings.push_back(error.finding());
  }
  if (!loads.unloaded.empty())
    append(loads.findings, verify::resolve_imports(wheel.file, python.executable, loads.unloaded));
  for (const Finding& finding : loads.findings) runner.report(finding);
  if (has_error(loads.findings) || recipe.settings.test.empty()) return;

  if (loads.used_stub) session.variables().prepend_folder("LD_LIBRARY_PATH", stub.parent_path());
  run_test(wheel, recipe.settings, session, files.requirements, runner);
}

void test_library(const Candidate& archive, const resolve::Recipe& recipe,
                  const toolchain::Toolchain& toolchain, Runner& runner) {
  if (recipe.settings.test.empty()) return;
  const Path unpacked = archive.scratch / "unpacked";
  extract_archive(archive.file, unpacked);
  const Path empty = archive.scratch / "empty";
  create_folder(empty);
  Variables variables = toolchain.variables;
  variables.prepend_folder("CMAKE_PREFIX_PATH", unpacked);
  variables.prepend_folder("PATH", unpacked / "bin");
  for (const Path& folder : toolchain.runtime_folders) variables.prepend_folder("LD_LIBRARY_PATH", folder);
  run_test_command(
      recipe.settings, {archive.project, unpacked},
      [&](const Strings& argv) { return Command{argv, empty, variables}; }, runner);
}

}  // namespace gpuwheel::steps
