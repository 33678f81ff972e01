// From what data/python/load_check.py saw when it loaded a wheel's binaries and imported its packages, to
// findings.
#pragma once

#include "base/finding.h"
#include "base/text.h"

namespace gpuwheel::verify {

struct LoadVerdict {
  Findings findings;
  Strings unloaded;             // members that need the GPU driver: check them with resolve_imports()
  bool used_stub = false;       // the toolkit's stub served as the GPU driver
  bool package_failed = false;  // with no excuse, although every binary loads
};

// `answer` is the script's JSON.
LoadVerdict judge_loads(const Value& answer);

}  // namespace gpuwheel::verify
