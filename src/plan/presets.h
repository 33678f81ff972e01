// What well-known projects need to hear, from data/presets.toml.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/value.h"
#include "model/cell.h"

namespace gpuwheel::plan {

// How a project chooses its NVIDIA architectures.
struct ArchRule {
  Archs targets;                  // all that the project can build; none for any
  bool fixed = false;             // the project builds all `targets`, whatever is asked
  bool ptx = true;                // the project adds PTX where that is asked
  bool chooses_per_file = false;  // so no architecture may be added to a file
  int min_sm = 0;
  std::map<int, Version> since;  // the CUDA version from which the project builds a target
};

struct Preset {
  std::string name;
  Strings backends;  // of cpu, cuda and rocm; none for all
  Strings systems;
  Version min_cuda;
  Strings requirements;
  ArchRule cuda;
  Archs rocm_default{};  // for a project that refuses the list of the official torch build
  int shards = 0;        // for CI, where one job would not finish
  std::string note;
  Value table;

  // The values are templates for expand_fields().
  std::map<std::string, std::string> env(const Backend& backend) const;
  // Why the project cannot be built for the cell; empty when it can.
  std::string why_not(const Cell& cell) const;
};

// By a distribution's name, however it is spelled; null for an unknown project.
const Preset* find_preset(std::string_view project);
Strings preset_names();

// `cpu`, `cuda` or `rocm`.
std::string kind_name(const Backend& backend);

}  // namespace gpuwheel::plan
