// All that a plan depends on, as plain data, so that any machine can be planned for in a test.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "environment/python.h"
#include "io/simple_index.h"
#include "plan/config.h"
#include "plan/plan.h"
#include "plan/project.h"
#include "toolchain/gpus.h"

namespace gpuwheel::plan {

// The functions start processes, so they are called only where the answer matters. They remember the answer.
struct Machine {
  Os os = Os::linux;
  Strings systems;  // to build for when nothing says; none for `os` alone
  Variables variables;
  std::function<toolchain::MachineGpus()> gpus;
  std::function<std::optional<environment::Python>()> active_python;
  std::string cpu = "x86_64";

  // The GPUs that may choose a default for a cell of `target`. A CI runner's never do, because its wheels
  // are for other machines.
  toolchain::MachineGpus default_gpus(Os target) const;
};

// The command line, checked.
struct Request {
  Axes axes;
  std::vector<environment::Python> interpreters;  // --python PATH
  std::optional<ArchRequest> arch;
  Strings only;
  std::map<std::string, std::string> env;
  std::optional<std::string> label;
  bool trim_archs = false;
  bool no_fixes = false;
  bool no_slim = false;
  std::optional<std::string> glibc{};  // from read_glibc()
};

struct Inputs {
  Project project;
  Config config;
  Request request;
  Machine machine;
  std::string name = normal_project_name(project.name);  // for the cells

  // Whether GPUs are named, or the project has code for them. A CPU cell then has to be asked for.
  bool is_for_gpus() const;
};

// Throws a usage error.
Request read_request(const Options& options);
Machine this_machine();
// Plans the same everywhere: it has no GPU and no Python, builds for both systems, and has only the variables
// that a workflow sets.
Machine neutral_machine();

}  // namespace gpuwheel::plan
