// From the architectures that were asked for to those that a cell's artefact will hold.
#pragma once

#include <optional>
#include <string>

#include "plan/inputs.h"
#include "plan/presets.h"

namespace gpuwheel::plan {

// An architecture that was asked for, and that a cell cannot build.
struct LeftOut {
  Arch arch;
  Finding why;
};

struct ArchChoice {
  Archs archs;          // none when nothing that was asked for can be built
  bool whole = true;    // every GPU that was asked for is served
  std::string problem;  // why `archs` is empty
  Findings notes;
  Archs asked;  // of the cell's vendor; none without a request
  std::vector<LeftOut> left_out;
};

// Reads `request`; without a request, takes Machine::default_gpus(), else the architectures of the official
// torch build.
ArchChoice choose_archs(const Cell& cell, const std::optional<ArchRequest>& request, const Preset* preset,
                        const Inputs& inputs);

// The requested architectures of both vendors. Throws a usage error, also for `native` on a machine without a
// GPU.
Archs requested_archs(const ArchRequest& request, const Machine& machine);
bool names_gpu_for(const Backend& backend, const ArchRequest& request, const Machine& machine);
// Whether the toolkit of `backend` compiles for `arch`. What the table cannot know counts as yes.
bool toolkit_compiles(const Backend& backend, const Arch& arch);

}  // namespace gpuwheel::plan
