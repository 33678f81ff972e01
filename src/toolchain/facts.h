// data/toolchain.toml, and where gpuwheel keeps the toolkits that it installs.
#pragma once

#include "base/os.h"
#include "base/value.h"
#include "model/backend.h"
#include "toolchain/machine.h"

namespace gpuwheel::toolchain {

const Value& toolchain_facts();
// A list that is written as one string of words.
Strings words_of(const Value& list);
// In a table keyed by "from this version on", the entry that holds for `version`; null before the first.
Value entry_since(const Value& table, const Version& version);

// Whether `version` is at least the one that `since` names.
bool is_since(const Version& version, const Value& since);

// What the tables say, for a toolkit or an MSVC toolset whose header is not at hand.
HostLimits tabled_limits(const Version& cuda);
Version tabled_min_cuda(const Version& toolset);

// One header of each of [cuda.libraries] that `libraries` names. Throws a usage error for any other name.
Strings cuda_library_headers(const Strings& libraries);
// Where AMD serves the pip SDK of this version: one of the two, or neither.
struct RocmSource {
  std::string index;
  std::string links;
};
RocmSource rocm_source(const Backend& backend, Os os);
bool can_install_rocm(const Backend& backend, Os os);

Path own_toolkits_folder();

}  // namespace gpuwheel::toolchain
