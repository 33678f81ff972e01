// The submodules that a clone without `--recursive` leaves empty.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace gpuwheel::source {

struct Submodule {
  std::string path;  // from the top of the repository
  std::string url;
  std::string commit;
};

struct Submodules {
  std::vector<Submodule> empty;
  bool any_is_filled = false;
};

// Of the repository whose top is `root`; none for any other folder.
Submodules find_submodules(const Path& root);
// Fills the submodule's folder below `copy`. A commit that was fetched once needs no network.
void fetch_submodule(const Submodule& submodule, const Path& copy);

}  // namespace gpuwheel::source
