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
  std::string glibc;  // from read_glibc()
  bool cross = false;
};

// [gpu], [build] and [library] together, one [[override]], or those keys of one [[project]].
struct Layer {
  Selector when;
  Value keys;
  Reader reader;  // of the file that the keys stand in

  void apply(Choices& choices) const;
};

struct ProjectEntry;

struct Config {
  Reader reader;  // its file is empty when the project has no configuration
  Axes matrix;
  std::vector<Selector> exclude;
  std::vector<Axes> include;
  std::vector<Layer> layers;  // later ones win
  bool is_library = false;
  CiSettings ci;
  Findings warnings;
  std::vector<ProjectEntry> projects;  // only a farm's file has these
};

// One [[project]] of a farm, or one source of the command line.
struct ProjectEntry {
  std::string source{};
  std::string name{};      // normalised; empty to go by the project's files
  std::string version{};   // empty to go by the project's files
  std::string tag{};       // a glob; the newest release with such a tag is built
  std::string revision{};  // as for source::fetch_source(); only a job's file sets it
  std::string where{};
  Config config{};  // the table's own matrix and layers
};

// From the weakest to the strongest: the project's own configuration, the farm's tables, its [[project]].
// The project's own axes and `include` count only where the farm names none; every `exclude` holds.
Config config_in_farm(Config own, const Config& farm, const ProjectEntry& entry);

// Checks all of `document`, whichever cells it will be used for. Throws a usage error.
Config parse_config(const Value& document, const Path& file);
// Reads `file` if one is given, else what `folder` holds.
Config find_config(const Path& folder, const Path& file = {});

}  // namespace gpuwheel::plan
