// Local files, checked and hashed, each with the key that it is to have.
#pragma once

#include <optional>
#include <vector>

#include "publish/target.h"

namespace gpuwheel::publish {

struct CheckedFile {
  Path path;
  std::string key;
  std::optional<store::Content> content{};
  Strings device_code{};
  // Of a wheel that goes into the index.
  std::optional<index::Variant> variant{};
  std::string metadata{};
};

// Equal for keys that name one file: GitHub and Windows ignore case, and installers a wheel name's spelling.
std::string identity_of_key(const std::string& key);

// Adds what verifying the files found to `findings`, and returns nothing when that holds an error.
// Of the archives that only lie in a named folder, it takes those that hold a compiled library.
std::vector<CheckedFile> check_files(const Request& request, Target& target, Findings& findings);

}  // namespace gpuwheel::publish
