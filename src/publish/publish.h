// A dry run takes every step of a real one up to the first write.
#pragma once

#include <optional>

#include "publish/request.h"
#include "publish/result.h"

namespace gpuwheel::publish {

// A faulty file or a conflict stops the run before it writes anything. With no files it mends the index.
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
