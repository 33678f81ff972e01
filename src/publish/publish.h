// publish/ puts wheels and archives into a store, and keeps the store's index up to date.
//
//   request.h       which files go where
//   checked_file.h  verifies and hashes each file, and gives the file its key
//   target.h        the open store with its index
//   result.h        what changed, or would change
//
// Invariants:
// - A dry run takes every step of a real run up to the first write.
// - A faulty file, or a conflict that is known beforehand, stops the run before any write.
// - A published file keeps its bytes unless the user asks to overwrite it.
// - Pages are written last, because installers follow their links at once.
#pragma once

#include <optional>

#include "publish/request.h"
#include "publish/result.h"

namespace gpuwheel::publish {

// With no files, this only brings the index up to date.
Result publish_files(const Request& request);

struct PublishedFile {
  store::Object object;
  Strings built_from{};  // empty when it was published without them
};

// What the destination holds, without the index's own files. `built_from` costs a request for each file.
std::vector<PublishedFile> published_files(const Request& request, bool with_built_from);

// `patterns` match the file names of published wheels. Without a reason, they are no longer yanked.
Result set_yanked(const Request& request, const Strings& patterns, const std::optional<std::string>& reason);

}  // namespace gpuwheel::publish
