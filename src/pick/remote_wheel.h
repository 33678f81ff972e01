// What can be learnt of a wheel on the web without a long download.
#pragma once

#include <optional>
#include <string>

#include "io/simple_index.h"

namespace gpuwheel::pick {

// The wheel's METADATA: from the file that an index keeps beside the wheel, else by range requests. Nothing
// where the server offers neither, or wants a login. Throws when the wheel is gone or damaged.
std::optional<std::string> read_remote_metadata(const IndexFile& file);
// The whole wheel, unless it is larger than `limit` or the server wants a login.
std::optional<std::string> read_small_wheel(const IndexFile& file, std::uint64_t limit);

}  // namespace gpuwheel::pick
