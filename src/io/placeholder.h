// Small files that a clone or a download leaves in the place of a large one.
#pragma once

#include "io/byte_source.h"

namespace gpuwheel {

// Throws a usage error that says how to get the real file, if `file` is a Git LFS pointer or a web page.
void refuse_placeholder(ByteSource& file);

}  // namespace gpuwheel
