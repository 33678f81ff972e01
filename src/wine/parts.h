// The Windows programs that this side puts into the prefix. Call these while a Wine holds the prefix.
#pragma once

#include "base/text.h"
#include "model/version.h"

namespace gpuwheel::wine {

// Where uv.exe is, or will be.
Path windows_uv();
void provide_uv();

// Returns python.exe of conda-forge's build, which has the headers, and Microsoft's runtime libraries beside
// it.
Path provide_python(const PythonVersion& version);

// Adds to a new prefix what uv.exe imports and an older Wine lacks.
void add_missing_libraries(const Path& system32);

}  // namespace gpuwheel::wine
