// Edits copies of GCC's runtime libraries, so that a new GCC links programs which run with an older system's.
//
// What the older libstdc++ has is taken from it at run time, and only the rest is linked in. Red Hat's
// gcc-toolset, which builds torch's own wheels, splits the library in the same way. Linking all of it in
// would give a process two sets of locale facets, with which streams crash.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace gpuwheel::binary {

using SymbolNames = std::set<std::string, std::less<>>;

// Keeps a linker from using the symbol versions of the shared library `elf` that `is_old` refuses. Of a
// symbol with several versions, the newest old one becomes the default. Returns the names that remain.
SymbolNames hide_newer_versions(std::string& elf,
                                const std::function<bool(std::string_view version)>& is_old);

// Makes the objects of the static library `archive` import `shared`, and keeps their other symbols from being
// exported by what they are linked into.
void leave_to_shared_library(std::string& archive, const SymbolNames& shared);

}  // namespace gpuwheel::binary
