#include "steps/work_folder.h"

#include "source/git.h"

namespace gpuwheel::steps {

Path copy_source(const Project& project, const plan::Settings& settings, const WorkFolder& work,
                 Runner& runner) {
  for (const Path& name : project.snapshot.too_large)
    runner.report(
        {"large-file-left-out", Severity::note,
         fmt::format(
             "`{}` is not copied: it is large, untracked, in no package, and no build script names it", name),
         "if the build needs it, name it in MANIFEST.in"});
  const Path copy = source::copy_snapshot(project.snapshot, work.source());
  for (const Path& patch : settings.patches) {
    runner.log(fmt::format("applying {}", patch));
    source::apply_patch(patch, project.patches.at(patch), copy);
  }
  return copy;
}

void set_work_variables(const plan::Settings& settings, const WorkFolder& work, Variables& variables) {
  variables.set("NINJA_STATUS", "[%f/%t] ");
  // A source without a repository must not take its version from one that holds gpuwheel's home.
  variables.set("GIT_CEILING_DIRECTORIES", work.root.string());
  // A compiler that is killed leaves large files behind; here they go with the work folder.
  create_folder(work.temporary());
  for (const char* name : temporary_folder_variables)
    if (!settings.env.contains(name)) variables.set(name, work.temporary().string());
  create_folder(work.reads());
  variables.set("GPUWHEEL_READS", work.reads().string());
  // Equal builds give equal bytes only without the clock, and without the random order of Python's sets.
  for (const auto& [name, value] : {std::pair{"SOURCE_DATE_EPOCH", "315532800"}, {"PYTHONHASHSEED", "0"}})
    if (variables.get(name).empty()) variables.set(name, value);
  if (variables.os() == Os::windows) variables.append_word("_LINK_", "/Brepro");
}

}  // namespace gpuwheel::steps
