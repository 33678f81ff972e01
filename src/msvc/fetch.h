// Lays out a toolset and a Windows SDK as Microsoft's installer does, and runs no installer.
#pragma once

#include "msvc/source.h"

namespace gpuwheel::msvc {

// Fills `root` with `VC` and `Windows Kits`. `facts` is [msvc] of data/toolchain.toml.
void fetch_toolset(const Source& source, const Channel& channel, const Version& series, const Value& facts,
                   const Path& downloads, const Path& root);

}  // namespace gpuwheel::msvc
