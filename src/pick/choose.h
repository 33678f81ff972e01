// Chooses among wheels by their names. It does no I/O.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/finding.h"
#include "io/simple_index.h"
#include "model/compatibility.h"
#include "wheel/label.h"
#include "wheel/package_version.h"
#include "wheel/tags.h"

namespace gpuwheel::pick {

struct Wanted {
  std::string project;     // in normal form
  std::string specifiers;  // `==2.8.3` or `<3`; empty for the newest
  PythonVersion python;
  Platform platform;
  std::string torch;      // without a local part
  std::string container;  // `25.09` for the torch of that NVIDIA container
  Backend backend;
  bool cxx11abi = true;
  Archs gpus;
};

struct Rejection {
  std::string file;
  std::string reason;
  std::size_t mismatches = 0;  // 0 for a wheel that fits, but less well than the chosen wheel
};

struct Choice {
  std::optional<IndexFile> chosen;
  Findings unknowns;                // a warning for each thing that is not known about the chosen wheel
  std::vector<Rejection> rejected;  // the project's other wheels, the nearest first
  std::string similar_project;      // a like name, where the project has no wheel at all
};

// Looks inside a wheel whose name fits, and says what is wrong with it; empty when nothing is.
// `label` is what its name and its folders claim.
using Examine = std::function<std::string(const IndexFile& file, const wheel::Label& label)>;

Choice choose(const std::vector<IndexFile>& files, const Wanted& wanted, const Compatibility& facts,
              const Examine& examine);

}  // namespace gpuwheel::pick
