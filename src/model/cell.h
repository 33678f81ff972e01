// One combination of the matrix, and so one artefact.
#pragma once

#include <string>

#include "base/os.h"
#include "base/text.h"
#include "model/arch.h"
#include "model/backend.h"
#include "model/version.h"

namespace gpuwheel {

struct Cell {
  Os os = Os::linux;
  PythonVersion python;
  std::string torch;  // without a local part: `2.11.0`, `2.17.0.dev20261201`
  Backend backend;
  Archs archs;         // what the artefact must hold; none for `cpu`
  Path interpreter;    // of an existing environment to build in; empty when gpuwheel makes one
  Path base_python;    // to make that environment from; empty for any Python of the version
  std::string config;  // `Release`, for a native library alone, which has no Python and no torch

  bool is_library() const { return !config.empty(); }
  std::string id() const {
    if (is_library()) return fmt::format("{}-{}-{}", to_string(os), backend.to_string(), lower(config));
    return fmt::format("{}-{}-torch{}-{}", to_string(os), python.tag(), torch, backend.to_string());
  }
};

}  // namespace gpuwheel
