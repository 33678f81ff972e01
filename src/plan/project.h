// What a project's files tell without running any of them.
#pragma once

#include <functional>
#include <string>

#include "base/text.h"
#include "model/arch.h"
#include "model/version.h"

namespace gpuwheel::plan {

struct Project {
  std::string name;     // empty where only running setup.py would tell
  std::string version;  // empty unless it is a constant
  bool is_python = false;
  bool has_cmake = false;
  std::string requires_python;  // `>=3.10,<3.14`
  bool sets_archs = false;      // setup.py passes -gencode flags, or sets torch's list itself
  Archs written_archs;          // the architectures that setup.py's flags spell out
  Strings gpu_switches;  // the environment variables that setup.py reads, where the name tells of GPU code
  // False only when nothing in the project hints at GPU code. It may search the whole folder, once.
  std::function<bool()> has_gpu_code = [] { return true; };
  std::string sdist_version{};  // from PKG-INFO
  Strings dependencies{};       // the requirements at run time, as far as the files spell them out
  Strings setup_requires{};     // the build requirements that only setup.py names

  bool accepts(const PythonVersion& python) const;
};

// Throws a usage error when `folder` holds no project.
Project read_project(const Path& folder);

}  // namespace gpuwheel::plan
