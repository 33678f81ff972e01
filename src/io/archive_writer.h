#pragma once

#include "base/text.h"

namespace gpuwheel {

// Packs what `folder` holds at the root of a .7z, .zip or .tar.zst, as the name of `destination` says.
// Order, owners and times are fixed, so that the same files give the same bytes.
void write_archive(const Path& folder, const Path& destination);

}  // namespace gpuwheel
