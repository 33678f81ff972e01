#pragma once

#include "base/text.h"

namespace gpuwheel {

// data/python, written into gpuwheel's home. The scripts import each other, and too long a `-c` would pass
// the limit of a Windows command line.
Path scripts_folder();

}  // namespace gpuwheel
