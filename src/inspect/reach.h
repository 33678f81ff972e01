// Whether a set of binaries runs on a GPU. The driver picks an image for each fatbin, so one fatbin without
// the GPU's code fails at its first kernel, unless the program never uses it on that GPU.
#pragma once

#include <string>
#include <vector>

#include "base/finding.h"
#include "inspect/module.h"

namespace gpuwheel::inspect {

// The fatbins of one binary that cannot run on the GPU.
struct Shortfall {
  const Module* module = nullptr;
  // A note where the fatbins are plainly meant for other GPUs, and a warning where they may be.
  Severity severity = Severity::note;
  std::uint64_t fatbins = 0;
  const Unit* example = nullptr;  // of that severity
};

struct Reach {
  Cover best = Cover::none;              // of any fatbin
  std::vector<const Module*> needs_ptx;  // the binaries with a fatbin that runs only through PTX
  std::vector<Shortfall> shortfalls;

  // Of the whole: none if any shortfall is an error, and PTX if any fatbin needs it.
  Cover overall() const;
  bool is_partial() const;  // some shortfall is a warning
};

Reach reach_of(const Modules& modules, const Arch& gpu);

// The oldest NVIDIA driver that runs the modules' machine code, or that compiles their PTX. Empty when
// unknown.
Version driver_needed(const Modules& modules, Cover through);

// A key that is equal for the builds of one library, such as `libnf4_cuda126.so` and `libnf4_cuda130.so`.
std::string variant_key(const Module& module);

}  // namespace gpuwheel::inspect
