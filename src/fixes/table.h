// All fixes: data/fixes/*.toml, with the user's <home>/data/fixes.toml laid over them.
#pragma once

#include <string_view>
#include <vector>

#include "base/value.h"
#include "fixes/fix.h"

namespace gpuwheel::fixes {

// In the order in which they are applied. Throws a usage error that names the line of a faulty entry.
const std::vector<Fix>& all_fixes();
// The same for any table, for tests.
std::vector<Fix> read_fixes(const Value& table);

// Each id once.
Strings fix_ids();
// By `id` or `id.variant`; null for an unknown name.
const Fix* find_fix(std::string_view name);

// What to tell of a failure with these `messages`: the edit to make by hand, or the fix that `gpuwheel build`
// would apply. `applies` is false for a fix that has had its turn already. Empty when no entry knows the
// fault.
std::string advice_for(std::string_view messages, const std::function<bool(const Fix&)>& applies);

}  // namespace gpuwheel::fixes
