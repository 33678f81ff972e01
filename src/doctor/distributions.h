// The packages that are installed in a folder, read from their files. No Python is started.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/value.h"
#include "wheel/metadata.h"

namespace gpuwheel::doctor {

struct Distribution {
  std::string name;  // in normal form
  std::string version;
  Path info;  // its .dist-info folder, or an old .egg-info

  Path site() const { return info.parent_path(); }
  wheel::Metadata metadata() const;
  // Relative to site(), with forward slashes.
  Strings files() const;
  // Its direct_url.json; null for a package from an index.
  Value direct_url() const;
  // The version in the name of the wheel that it came from. Many wheels have their label only there.
  std::string labelled_version() const;
};

using Distributions = std::map<std::string, Distribution>;

// Of two with one name, that in the earlier folder counts, as it does for Python.
Distributions list_distributions(const std::vector<Path>& folders);

}  // namespace gpuwheel::doctor
