// [ci]: what `gpuwheel ci` writes into a workflow.
#pragma once

#include "base/text.h"
#include "plan/reader.h"

namespace gpuwheel::plan {

struct CiSettings {
  Strings branches{"main"};
  Strings tags;
  Strings paths;
};

const Strings& ci_keys();
CiSettings read_ci_settings(const Value& table, const Reader& reader);

}  // namespace gpuwheel::plan
