// The fixes that concern a whole project: its variables, its requirements, its missing parts, and rewrites of
// the build's copy. The launcher applies those of a single command.
//
// A failed build may call for one more fix. The cell then starts from a new copy, and the cache gives back
// every compile that had ended. The cache also remembers the fix for the next build of the same files.
#pragma once

#include "compile/remembered_fixes.h"
#include "fixes/applied.h"
#include "fixes/project_text.h"
#include "resolve/recipe.h"
#include "steps/work_folder.h"

namespace gpuwheel::steps {

// What the fixes ask of a Python build.
struct PythonFixes {
  Strings requirements;
  Strings code;  // to run before the project's backend
};

class ProjectFixes {
 public:
  // `project` is as the run first saw it, in the user's own folder.
  ProjectFixes(const Project& project, const resolve::Recipe& recipe, const toolchain::Toolchain& toolchain);

  // For each try. `copy` is the project's folder in the new work folder.
  PythonFixes apply(const Path& copy, const WorkFolder& work, Variables& variables, Runner& runner);
  // Takes on the first fix that the `messages` of a failed try call for. Returns whether there was one.
  bool learn_from(std::string_view messages);
  void remember() const { remembered_.save(learned_); }
  // Those of the latest try.
  const fixes::AppliedFixes& applied() const { return applied_; }

 private:
  bool is_called_for(const fixes::Fix& fix, const Variables& variables) const;
  // What to add to `learned_` for a fix whose error has shown; empty when the fix would change nothing.
  std::string answer_to(const fixes::Fix& fix, std::string_view messages) const;
  void rewrite_files(const fixes::Fix& fix, const Path& copy);
  Strings set_variables(const fixes::Fix& fix, Variables& variables) const;
  void fetch_submodules(const fixes::Fix& fix, const WorkFolder& work);
  // Returns whether the action had anything to do.
  bool run_action(const fixes::Fix& fix, const WorkFolder& work, Variables& variables) const;

  const Project* project_;
  const resolve::Recipe* recipe_;
  const toolchain::Toolchain* toolchain_;
  fixes::Target target_;
  compile::RememberedFixes remembered_;
  Strings learned_;  // the names of entries, and `name=requirement` for a missing module
  std::optional<fixes::ProjectText> text_;
  Strings dependencies_;
  fixes::AppliedFixes applied_;
};

}  // namespace gpuwheel::steps
