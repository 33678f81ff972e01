// Chooses among wheels by their names. It does no I/O.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/simple_index.h"
#include "model/compatibility.h"
#include "wheel/package_version.h"
#include "wheel/tags.h"

namespace gpuwheel::pick {

struct Wanted {
  std::string project;     // in normal form
  std::string specifiers;  // `==2.8.3` or `<3`; empty for the newest
  PythonVersion python;
  wheel::Platform platform;
  std::string torch;      // without a local part
  std::string container;  // `25.09` for the torch of that NVIDIA container
  Backend backend;
  bool cxx11abi = true;
  Archs gpus;
};

struct Rejection {
  std::string file;
  std::string reason;
  std::size_t misfits = 0;  // 0 for one that fits, but less well than the chosen
};

struct Choice {
  std::optional<IndexFile> chosen;
  bool torch_is_known = false;      // the chosen one names its torch, or pins it
  std::vector<Rejection> rejected;  // the project's other wheels, the nearest first
  std::string similar_project;      // where there are none
};

// Looks inside a wheel whose name fits, and says what is wrong with it; empty when nothing is.
using Examine = std::function<std::string(const IndexFile& file)>;

Choice choose(const std::vector<IndexFile>& files, const Wanted& wanted, const Compatibility& facts,
              const Examine& examine);

}  // namespace gpuwheel::pick
