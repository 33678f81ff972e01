// The little that the cache needs to know of an object file's insides.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/os.h"
#include "base/text.h"

namespace gpuwheel::compile {

// The first section in which two objects differ; empty when there is none. With `has_ids`, the ids that
// a GPU compiler generates do not count.
std::string first_difference(std::string_view one, std::string_view other, bool has_ids);

// Puts each of `to` in place of the same item of `from`, the longest first.
std::string respell_folders(std::string_view text, Strings from, Strings to);

// Enough for a linker to accept.
std::string empty_object(Os os);

}  // namespace gpuwheel::compile
