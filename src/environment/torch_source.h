// Where a cell's torch comes from, and which of the builds there is the cell's.
#pragma once

#include <string>

#include "model/cell.h"
#include "platform/process.h"

namespace gpuwheel::environment {

// Each backend has an index below this address.
constexpr std::string_view official_torch_index = "https://download.pytorch.org/whl";

struct TorchSource {
  std::string place;  // a URL or a folder, in which `{backend}` may stand; empty to choose one
  bool flat = false;  // a list of files, not an index; when false, listing the place finds out
};

// `configured` with its place filled in, which is then empty only for uv's default index.
TorchSource locate_torch(const Cell& cell, TorchSource configured);

// The version to ask for, given the names of the wheels on offer: with its label, such as
// `2.13.0+rocm10.0.0`, where one names the cell's backend. Throws when all are for other ROCm releases, which
// saves the download.
std::string pinned_torch_version(const Cell& cell, const Strings& wheels);

// The uv command that installs the cell's torch into the environment `folder`.
Command torch_install(const Cell& cell, TorchSource source, const Path& folder);
// The same for `extras` of the torch that `folder` holds already, which stays at `full_version`.
Command torch_extras_install(const std::string& full_version, const Strings& extras, TorchSource source,
                             const Path& folder);

}  // namespace gpuwheel::environment
