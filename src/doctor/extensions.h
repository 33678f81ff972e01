// Whether packages work with the torch and the GPUs of one environment. `doctor` lists those that do not, and
// `install` replaces them. Nothing of a package is run.
#pragma once

#include <optional>

#include "doctor/distributions.h"
#include "environment/python.h"
#include "verify/checks.h"

namespace gpuwheel::doctor {

struct Verdict {
  bool tied = false;  // as for is_tied_to_torch()
  Findings findings{};
  Strings imports{};      // the modules that show whether it loads
  bool imported = false;  // these very files were imported beside this torch

  bool passes() const { return !has_error(findings); }
  Finding fault() const;  // the first error
};

class Judge {
 public:
  // `python` has a torch.
  Judge(environment::Python python, Archs gpus);

  // A package that has passed, and whose files are unchanged since, is not read again.
  Verdict installed(const Distribution& package);
  // A wheel that is not installed yet, packed or unpacked. `has_kernels` says that the package is known to
  // have GPU code, so that a build without any is wrong whatever its label says.
  Verdict packed(const Path& wheel, bool has_kernels);
  Verdict unpacked(const Distribution& package, const wheel::WheelName& name, bool has_kernels);

  // Notes that an installed package has passed with `verdict`.
  void remember(const Distribution& package, const Verdict& verdict);
  // Keeps those notes for the next run.
  void save() const;

 private:
  Verdict judge(verify::Contents contents, bool has_kernels);
  verify::Target& target();
  Path notes_file() const;

  environment::Python python_;
  Archs gpus_;
  std::string circumstances_;  // all beside a package's own files that a verdict rests on
  std::optional<verify::Target> target_;
  std::map<std::string, Value> notes_;
  bool has_new_notes_ = false;
};

// What the local part of a version claims.
wheel::Label label_in(const std::string& version);
// Whether the package's label names a torch, or one of its binaries imports from torch.
bool is_tied_to_torch(const Distribution& package);
// Those of a machine's GPUs that this torch can use.
Archs gpus_for(const Backend& backend, Archs archs);
// A warning for each installed extension that no longer loads, or lacks the code for one of the GPUs.
Findings check_extensions(const environment::Python& python, const Archs& machine_gpus);

}  // namespace gpuwheel::doctor
