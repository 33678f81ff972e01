// Does on paper what the loader of each system does when Python imports a binary after torch.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "verify/checks.h"
#include "verify/target.h"

namespace gpuwheel::verify {

struct LoadResult {
  Strings missing_libraries;
  Strings unreachable_libraries;  // libraries that exist, in a folder that is not searched
  Strings unread_libraries;       // libraries that torch brings, but that are not here to look in
  std::vector<binary::VersionNeed> missing_versions;
  std::vector<binary::Import> missing_symbols;

  bool loads() const {
    return missing_libraries.empty() && missing_versions.empty() && missing_symbols.empty();
  }
};

class Loader {
 public:
  // `contents` must have its symbols.
  Loader(const Contents& contents, Target& target);
  // `delayed` is for the DLLs that Windows loads at their first call, instead of the others.
  LoadResult load(const inspect::Module& module, bool delayed = false);

 private:
  struct Found {
    const binary::Linkage* linkage = nullptr;  // null when it is known to be there, but cannot be read
    bool reachable = true;
    bool absent = false;  // from the target, though it comes with torch
  };

  // The symbols that a library which could not be read may export.
  struct BlindSpots {
    bool gpu_names = false;
    bool any_name = false;
  };

  std::optional<Found> locate(const std::string& library, const inspect::Module& importer);
  BlindSpots search_needed(const inspect::Module& module, std::vector<binary::Import>& symbols);
  void resolve_free_symbols(const inspect::Module& module, std::vector<binary::Import> symbols,
                            LoadResult& result);
  bool in_core_libraries(const std::string& symbol);

  const Contents& contents_;
  Target& target_;
  std::multimap<std::string, const inspect::Module*> bundled_;  // by file name and by soname
  std::optional<std::vector<binary::Linkage>> core_;
};

}  // namespace gpuwheel::verify
