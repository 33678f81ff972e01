// Local files, checked and hashed, each with the key that it is to have.
#pragma once

#include <optional>
#include <vector>

#include "publish/target.h"

namespace gpuwheel::publish {

struct Parcel {
  Path path;
  std::string key;
  std::optional<store::Content> content{};
  // Of a wheel that goes into the index.
  std::optional<index::Variant> variant{};
  std::string metadata{};
};

// Adds what verifying the files found to `findings`, and returns nothing when that holds an error.
std::vector<Parcel> pack_parcels(const Request& request, Target& target, Findings& findings);

}  // namespace gpuwheel::publish
