// Why the loader refused a compiled module.
#pragma once

#include <optional>
#include <string>

#include "base/finding.h"
#include "environment/python.h"
#include "explain/rules.h"
#include "inspect/module.h"

namespace gpuwheel::examine {

// Nothing for a file that is empty, cut short or no binary at all.
std::optional<inspect::Module> read_binary_file(const Path& file);

struct LoadFailure {
  Path file;
  std::string error;    // in the loader's words
  std::string version;  // of the package that installed the file, whose label may name a torch
  Path torch;           // the folder of the torch that was imported; empty without one
};

Findings explain_load_failure(const explain::Rules& rules, const environment::Python& python,
                              const inspect::Module& module, const LoadFailure& failure);

}  // namespace gpuwheel::examine
