// A repository whose extension lies in a subfolder, below a top folder that compiles nothing.
#pragma once

#include "source/source.h"

namespace gpuwheel::source {

// `source` with the subfolder as its folder, where exactly one holds an extension; else `source` as it is.
// Throws a usage error that names the subfolders when the top is no project and several hold one.
// `passes_over_package` allows a top folder that is a pure Python package.
Source with_extension_folder(Source source, bool passes_over_package);

}  // namespace gpuwheel::source
