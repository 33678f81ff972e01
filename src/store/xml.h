#pragma once

#include <string_view>

#include "base/value.h"

namespace gpuwheel::store {

// An AWS reply as a table with one key, its root's name. An element with children is a table; any other is
// its text. Those named in `lists` become arrays. Null when the text is not XML.
Value parse_xml(std::string_view text, const Strings& lists = {});

}  // namespace gpuwheel::store
