// The recipes of the project in a folder, for the commands that do not build it.
#pragma once

#include <vector>

#include "resolve/host.h"

namespace gpuwheel::resolve {

struct Recipes {
  std::vector<Recipe> list;
  Findings findings;
};

// One for each planned cell that this machine can build. A checkout of PyTorch itself, and a backend that no
// torch wheel has, get bare recipes. Throws a usage error.
Recipes find_recipes(Host& host, const Path& folder, const plan::Options& options);

}  // namespace gpuwheel::resolve
