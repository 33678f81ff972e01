// data/toolchain.toml, and where gpuwheel keeps the toolkits that it installs.
#pragma once

#include "base/value.h"
#include "model/backend.h"

namespace gpuwheel::toolchain {

const Value& toolchain_facts();
// A list that is written as one string of words.
Strings words_of(const Value& list);
// In a table keyed by "from this version on", the entry that holds for `version`; null before the first.
Value entry_since(const Value& table, const Version& version);

Path own_toolkits_folder();
Path own_toolkit_folder(const Backend& backend);

}  // namespace gpuwheel::toolchain
