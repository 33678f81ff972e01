// The keys of [gpu], [build] and [library], and what each of them sets.
#pragma once

#include <string>
#include <string_view>

#include "plan/config.h"

namespace gpuwheel::plan {

Strings keys_of_table(std::string_view table);
// `key` is one of keys_of_table(). Throws a usage error for a wrong value.
void apply_key(const std::string& key, const Value& value, const Reader& reader, Choices& choices);

}  // namespace gpuwheel::plan
