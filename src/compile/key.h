// All that decides an object and is known before the compiler runs. The headers are in inputs.h.
#pragma once

#include <map>

#include "compile/digests.h"
#include "compile/invocation.h"

namespace gpuwheel::compile {

struct Key {
  // Labelled, so that a miss can name what changed. Each is a digest.
  std::map<std::string, std::string> fields;
  // The invocation's folders, and then those in which the compilers are installed. Inputs are recorded
  // relative to these.
  Strings folders;

  std::string digest() const;
};

// Throws Uncacheable.
Key make_key(const Invocation& invocation, Digests& tools);

// The first of `folders` that holds Python.h; empty when there is none.
std::string python_folder(const Strings& folders);

}  // namespace gpuwheel::compile
