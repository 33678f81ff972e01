// The packages whose versions torch decides.
#pragma once

#include "install/context.h"

namespace gpuwheel::install {

struct Held {
  std::map<std::string, std::string> provided;  // torch itself, with its version; never installed
  std::map<std::string, std::string>
      specifiers;                 // its GPU libraries and its triton; no requirement moves those
  std::vector<Line> constraints;  // those, and what torch asks of its other requirements
};

Held held_by_torch(const Context& context);
// Takes out of `lines` what they ask of held packages, with a warning where torch disagrees.
void yield_to_torch(const Context& context, const Held& held, std::vector<Line>& lines, Findings& findings);
// With the command that mends it.
Finding cpu_torch_finding(const environment::Python& python, const Archs& gpus, const Version& driver);

}  // namespace gpuwheel::install
