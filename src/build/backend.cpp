#include "build/backend.h"

#include "build/workspace.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "source/build_system.h"

namespace gpuwheel::build {
namespace {

Strings arch_names(const Job& job, bool wanted) {
  Strings names;
  if (wanted)
    for (const Arch& arch : job.cell().archs) names.push_back(arch.code_name());
  return names;
}

// Each hook gets a new process, as PEP 517 asks.
Value call_hook(Job& job, const environment::Session& session, const Path& project, const std::string& hook,
                const std::string& activity, bool drop_standard = false) {
  const source::BuildSystem system = source::read_build_system(project);
  Value config_settings = Value::table();
  for (const auto& [name, value] : job.settings().config_settings) config_settings.set(name, value);
  const Path request = job.work() / "hook.json";
  const Path answer = job.work() / (hook + ".json");
  write_file(request, to_json(Value::table({{"hook", hook},
                                            {"backend", system.backend},
                                            {"backend_path", system.backend_path},
                                            {"config_settings", config_settings},
                                            {"gpus", arch_names(job, job.settings().emulate_gpu)},
                                            {"trim_to", arch_names(job, job.settings().trim_archs &&
                                                                            job.cell().backend.is_cuda())},
                                            {"drop_standard", drop_standard},
                                            {"wheel_folder", job.work() / "raw"},
                                            {"answer", answer}})));
  job.require(activity, session.script("backend", {request.string()}, project), "the project's build failed");
  if (!is_file(answer))
    throw Error("the project's build ended early", "it gave no result",
                fmt::format("see {}", job.result().log));
  return read_json(answer);
}

std::string setup_script(const Path& project) {
  return is_file(project / "setup.py") ? read_text(project / "setup.py") : "";
}

// MSVC reports a standard that is too old as ordinary syntax errors, so there no first try can tell.
bool needs_newer_standard(const Cell& cell) {
  return cell.target.os == Os::windows && cell.torch().release() >= Version{2, 13};
}

// Many projects name the C++ standard of the torch of their day, which a newer torch refuses.
Value build_wheel(Job& job, const environment::Session& session, const Path& project) {
  const bool drop_standard = needs_newer_standard(job.cell());
  try {
    return call_hook(job, session, project, "build_wheel", "compiling", drop_standard);
  } catch (const Error& error) {
    const std::string script = setup_script(project);
    const bool torch_refused =
        error.id() == "cxx-standard-too-old" &&
        (contains(error.cause(), "or later compatible compiler") || contains(error.cause(), "You need C++"));
    if (drop_standard || !torch_refused || !contains(script, "BuildExtension") || !contains(script, "++1"))
      throw;
  }
  job.compiles().discard();
  job.progress().count_files(0, {});
  return call_hook(job, session, project, "build_wheel", "compiling again", true);
}

// What torch's cpp_extension needs of setuptools, and does not always declare.
Strings setuptools_bounds(const Cell& cell) {
  // It imports pkg_resources.packaging.
  if (cell.torch().release() < Version{2, 2}) return {"setuptools<70"};
  // Without ninja it reaches nvcc by replacing spawn(), which later releases no longer call.
  return cell.target.os == Os::windows ? Strings{"setuptools<84"} : Strings{};
}

// What older projects take for granted.
Strings undeclared_requirements(const Path& project, const Variables& variables) {
  Strings requirements{"ninja", "packaging", "wheel"};
  const std::string script = setup_script(project);
  if (contains(script, "import pkg_resources") || contains(script, "from pkg_resources"))
    requirements.emplace_back("setuptools<81");
  if (is_file(project / "CMakeLists.txt") && contains(script, "cmake") && !find_program("cmake", variables))
    requirements.emplace_back("cmake<4");
  return requirements;
}

void install_requirements(Job& job, environment::Session& session, const Strings& requirements) {
  for (const std::string& unmet : session.require(requirements, "build requirements"))
    job.add_finding({"torch-requirement-ignored", Severity::note,
                     fmt::format("the project asks to be built with `{}`; it gets torch {}", unmet,
                                 job.cell().torch().to_string()),
                     ""});
}

}  // namespace

Path run_backend(Job& job, environment::Session& session, const Path& project, int earlier_files,
                 Seconds earlier_time) {
  Strings requirements = source::read_build_system(project).requirements;
  append(requirements, undeclared_requirements(project, session.variables()));
  append(requirements, setuptools_bounds(job.cell()));
  append(requirements, job.settings().requirements);
  install_requirements(job, session, requirements);
  run_before_commands(job, [&](const Strings& argv) { return session.command(argv, project); });
  install_requirements(
      job, session,
      call_hook(job, session, project, "get_requires_for_build_wheel", "reading the project")["result"]
          .strings());

  create_folder(job.work() / "raw");
  job.progress().count_files(earlier_files, earlier_time);
  const Value answer = build_wheel(job, session, project);
  job.result().compiled = job.progress().stop_counting();
  if (const Strings dropped = answer["dropped_standards"].strings(); !dropped.empty())
    job.add_finding({"cxx-standard-raised", Severity::note,
                     fmt::format("setup.py asks for an older C++ than torch {} needs, so {} is left out",
                                 job.cell().torch().to_string(), join_words(dropped, "and")),
                     "remove the flag, and torch names the standard that it needs"});
  for (const std::string& library : answer["operator_libraries"].strings())
    job.add_finding({"no-module-entry-point", Severity::note,
                     fmt::format("{} defines no Python module, so it is linked as a plain library", library),
                     "load it with torch.ops.load_library, as on Linux"});
  if (const Strings asked = answer["asked"].strings(); !asked.empty())
    job.add_finding(
        {"gpu-emulated", Severity::note,
         fmt::format("the build asked torch.cuda for {}, and was answered from the cell's architectures",
                     join_words(asked, "and")),
         "to switch this off, set `emulate-gpu = false` in [build]"});
  const Path wheel = job.work() / "raw" / Path(answer["result"].text()).filename();
  if (!is_file(wheel))
    throw Error("the project's build left no wheel", "", fmt::format("see {}", job.result().log));
  return wheel;
}

}  // namespace gpuwheel::build
