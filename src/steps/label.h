// The step that makes a wheel say what it is for.
#pragma once

#include "environment/overlay.h"
#include "resolve/recipe.h"
#include "steps/build_record.h"

namespace gpuwheel::steps {

// Writes the cell's label, its pin on torch and a record of the tools into a new wheel in `folder`, and
// returns the new wheel. The run paths into this machine's folders are taken out of its binaries.
Path label_wheel(const Path& wheel, const resolve::Recipe& recipe, const toolchain::Toolchain& toolchain,
                 const Origin& origin, const environment::Session& session, const Path& folder);

// 20261225, in UTC: today, or SOURCE_DATE_EPOCH.
std::string build_date();

}  // namespace gpuwheel::steps
