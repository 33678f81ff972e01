// A Windows Python that `--python` names on Linux. Its files tell all that a plan needs, so no Wine is
// started.
#pragma once

#include "environment/python.h"

namespace gpuwheel::environment {

// `where` is a python.exe, or the folder of an environment that has one.
bool is_windows_python_on_linux(const Path& where);

// Fills in the executable, the version, the prefix and torch. Throws a usage error.
Python read_windows_python(const Path& where);

}  // namespace gpuwheel::environment
