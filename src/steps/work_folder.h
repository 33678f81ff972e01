// The folder in which a cell is compiled, and the step that copies the project there.
#pragma once

#include "steps/project.h"
#include "steps/runner.h"

namespace gpuwheel::steps {

// The names are short, because the compilers of Windows cannot open a path of more than 260 characters.
struct WorkFolder {
  Path root;

  Path source() const { return root / "s"; }
  Path temporary() const { return root / "t"; }
  Path cmake_tree() const { return root / "b"; }
  Path installed() const { return root / "i"; }
  Path torch_headers() const { return root / "torch"; }
  Path toolkit() const { return root / "cuda"; }  // see tool_scripts.h
  Path programs() const { return root / "bin"; }
  Path reads() const { return root / "reads"; }  // see outside.h
};

// Copies the frozen `project` into the work folder, and applies the patches of `settings`. Returns the
// project's folder in the copy.
Path copy_source(const Project& project, const plan::Settings& settings, const WorkFolder& work,
                 Runner& runner);

// Sets what every build tool should hear: where to put temporary files, how to show progress, and to leave
// the time out of what it makes.
void set_work_variables(const plan::Settings& settings, const WorkFolder& work, Variables& variables);

}  // namespace gpuwheel::steps
