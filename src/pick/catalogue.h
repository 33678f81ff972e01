// Where well-known packages come from: data/catalogue.toml, or the file that GPUWHEEL_CATALOGUE names.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/value.h"
#include "pick/choose.h"

namespace gpuwheel::pick {

struct KnownPackage {
  std::string source;          // a git URL; empty where the package index has the source
  Strings wheels;              // the places of its makers' wheels
  std::string misleading;      // why the package index must not be asked for this name
  std::string windows_name;    // the name that it has on Windows
  bool follows_torch = false;  // torch's version decides its own, whatever a requirement says
  bool plain = false;          // it has no tie to torch's binary interface
  Value versions;              // a specifier for each torch series, or one template for all
  int build_minutes = 0;       // on one core, for one GPU

  // The specifier of the versions that go with that torch; empty when only their metadata tells.
  std::string versions_for(const Version& torch) const;
};

// A third party, whose wheels are used only with the user's consent.
struct Publisher {
  std::string name;
  std::string about;
  Strings wheels;
  Strings packages;
  Strings systems;  // none for all
};

struct Place {
  std::string location;                  // as list_wheels() takes it
  const Publisher* publisher = nullptr;  // null for the makers' own
};

struct Catalogue {
  std::map<std::string, KnownPackage> packages;  // by names in normal form
  std::vector<Publisher> publishers;

  static Catalogue from(const Value& data);
  const KnownPackage* find(const std::string& project) const;
  const Publisher* find_publisher(const std::string& name) const;
  // The makers' places first.
  std::vector<Place> places_of(const Wanted& wanted) const;
};

const Catalogue& catalogue();

// The makers' own, or a publisher's that the user has agreed to. Consent ends when the addresses change.
bool is_trusted(const Place& place);
void remember_consent(const Publisher& publisher);

}  // namespace gpuwheel::pick
