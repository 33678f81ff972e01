// Gathers the evidence of python_evidence.h for a whole compile.
#pragma once

#include "compile/cache.h"
#include "compile/python_evidence.h"

namespace gpuwheel::compile {

// The files that were read, without Python's. The evidence stands in for all other inputs.
Inputs inputs_apart_from_python(const Inputs& inputs, const Strings& folders);

// Over the passes for the host and for each architecture.
Evidence gather_evidence(const Invocation& invocation, Preprocessed& preprocessed);

// After a compile that read `files`.
PythonReuse python_reuse_of(const Invocation& invocation, const Strings& files, std::string_view object,
                            Preprocessed& preprocessed);

}  // namespace gpuwheel::compile
