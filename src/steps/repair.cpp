#include "steps/repair.h"

#include <set>

#include "base/error.h"
#include "steps/check_load.h"

namespace gpuwheel::steps {
namespace {

void add_libraries_under(const Path& folder, std::set<std::string>& names) {
  for (const Path& entry : list_folder(folder)) {
    const std::string name = entry.filename().string();
    if (status_of(entry, false).kind == FileStatus::Kind::folder)
      add_libraries_under(entry, names);
    else if (name.ends_with(".so") || contains(name, ".so.") || name.ends_with(".dll"))
      names.insert(name);
  }
}

}  // namespace

Strings libraries_of_torch(const Path& torch, Os os) {
  // conda's torch leaves the GPU runtime to other packages, and on Windows AMD's driver brings one too.
  std::set<std::string> names = {"libcudart.so*", "libamdhip64.so*"};
  if (os == Os::windows) names = {"amdhip64*.dll"};
  add_libraries_under(torch / "lib", names);
  for (const Path& package : list_folder(torch.parent_path() / "nvidia"))
    add_libraries_under(package / "lib", names);
  // torch depends on each package of AMD's pip SDK but the one for development, which users need not have.
  for (const Path& package : list_folder(torch.parent_path()))
    if (const std::string name = package.filename().string();
        name.starts_with("_rocm_sdk_") && !name.starts_with("_rocm_sdk_devel"))
      add_libraries_under(package, names);
  return {names.begin(), names.end()};
}

Path repair_wheel(const Path& wheel, const resolve::Recipe& recipe, const toolchain::Toolchain& toolchain,
                  environment::Session session, const WorkFolder& work, Runner& runner) {
  const bool windows = recipe.cell.target.os == Os::windows;
  const std::string tool = windows ? "delvewheel" : "auditwheel";
  session.require(windows ? Strings{"delvewheel"} : Strings{"auditwheel>=6.3", "patchelf"},
                  "tools that repair a wheel");

  Strings excluded = libraries_of_torch(session.python().torch->folder, recipe.cell.target.os);
  append(excluded, driver_libraries(recipe.cell));
  append(excluded, recipe.settings.repair_exclude);
  const Path folder = work.root / "repaired";
  Strings argv{"python", "-m", tool, "repair", "--wheel-dir", folder.string()};
  for (const std::string& name : excluded) argv.insert(argv.end(), {"--exclude", name});
  argv.push_back(wheel.string());
  for (const Path& place : toolchain.runtime_folders)
    session.variables().prepend_folder(windows ? "PATH" : "LD_LIBRARY_PATH", place);
  runner.run("running " + tool, session.command(argv, work.root), tool + " failed");

  const std::vector<Path> made = list_folder(folder);
  if (made.size() != 1)
    throw Error(fmt::format("{} left {}", tool, counted(made.size(), "file")), "",
                fmt::format("see {}", runner.log_file()));
  return made.front();
}

}  // namespace gpuwheel::steps
