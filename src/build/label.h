#pragma once

#include "build/job.h"
#include "environment/overlay.h"
#include "toolchain/toolchain.h"

namespace gpuwheel::build {

// Writes the cell's label, its pin on torch and a record of the tools into a new wheel, and returns it.
// The binaries of that wheel have no run path into this machine.
Path label_wheel(Job& job, const Path& wheel, const environment::Session& session,
                 const toolchain::Toolchain& toolchain);

// 20261225, in UTC: today, or SOURCE_DATE_EPOCH.
std::string build_date();

}  // namespace gpuwheel::build
