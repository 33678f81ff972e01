// msvc/ lays out Microsoft's compiler and a Windows SDK as the Visual Studio Installer would, from the same
// files.
//
//   manifest.h    which files a toolset consists of
//   source.h      Microsoft's servers, or a mirror
//   msi_tables.h  where each member of the SDK's cabinets belongs
//
// Invariants:
// - No installer is run, and nothing is written outside the two folders that fetch_toolset() is given.
// - Each package is checked against the SHA-256 in the package list.
// - The caller has the user's consent to Microsoft's licence (toolchain/install_msvc.h).
#pragma once

#include "msvc/source.h"

namespace gpuwheel::msvc {

// Fills `root` with `VC` and `Windows Kits`. `facts` is [msvc] of data/toolchain.toml.
void fetch_toolset(const Source& source, const Channel& channel, const Version& series, const Value& facts,
                   const Path& downloads, const Path& root);

}  // namespace gpuwheel::msvc
