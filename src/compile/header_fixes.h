// Corrected copies of the headers that data/msvc_fixes.toml lists. The launcher puts their folder first on
// the include path, so neither torch's files nor the project's macros change.
#pragma once

#include "compile/invocation.h"

namespace gpuwheel::compile {

struct HeaderFixes {
  Path folder;  // holds the copies; empty when no fix applies
  Strings ids;

  // The ids of the copies that are among the `files` that a compiler read.
  Strings used_by(const Strings& files) const;
};

// Writes the copies into gpuwheel's home, unless they are there already.
HeaderFixes prepare_header_fixes(const Invocation& invocation);

}  // namespace gpuwheel::compile
