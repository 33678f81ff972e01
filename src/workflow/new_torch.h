// The torch releases that came out after this gpuwheel, as entries for data/compatibility.toml. With them a
// matrix with `torch = ">=2.7"` grows by itself, while planning stays free of the network.
#pragma once

#include <string>

#include "plan/config.h"

namespace gpuwheel::workflow {

// `wheels` are file names, such as `torch-2.17.0+cu134-cp312-cp312-win_amd64.whl`. A series that the table
// knows only gains releases: its backends and Pythons stay as the table has them.
std::string new_torch_entries(const Strings& wheels);

// The names of the torch wheels of all backends, from the configuration's `torch-index` or else PyTorch's
// own.
Strings list_torch_wheels(const plan::Config& config);

}  // namespace gpuwheel::workflow
