// gpuwheel.toml, or [tool.gpuwheel] in pyproject.toml.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/finding.h"
#include "plan/axes.h"
#include "plan/ci_settings.h"
#include "plan/library.h"
#include "plan/reader.h"
#include "plan/settings.h"

namespace gpuwheel::plan {

// A list of architectures as the user wrote it. It is read per cell, when `native` is known.
struct ArchRequest {
  std::string list;
  std::string origin;  // `--arch`, `gpuwheel.toml:9`
};

// What the layers that match a cell add up to.
struct Choices {
  Settings settings;
  std::optional<ArchRequest> cuda;
  std::optional<ArchRequest> rocm;
  std::optional<std::string> preset;  // empty for none; nothing to go by the project's name
  Library library;
};

// [gpu], [build] and [library] together, or one [[override]].
struct Layer {
  Selector when;
  Value keys;
};

struct Config {
  Reader reader;  // its file is empty when the project has no configuration
  Axes matrix;
  std::vector<Selector> exclude;
  std::vector<Axes> include;
  std::vector<Layer> layers;  // later ones win
  bool is_library = false;
  CiSettings ci;
  Findings warnings;

  void apply(const Layer& layer, Choices& choices) const;
};

// Checks all of `document`, whichever cells it will be used for. Throws a usage error.
Config parse_config(const Value& document, const Path& file);
// Reads `file` if one is given, else what `folder` holds.
Config find_config(const Path& folder, const Path& file = {});

}  // namespace gpuwheel::plan
