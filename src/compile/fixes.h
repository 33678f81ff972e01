// data/msvc_fixes.toml: what the launcher corrects for Microsoft's compiler. header_fixes.h and flag_fixes.h
// apply the two kinds.
#pragma once

#include "base/finding.h"
#include "base/value.h"
#include "compile/invocation.h"

namespace gpuwheel::compile {

const Value& fix_of(const std::string& id);
// The ids of the fixes for this compiler that have the key `kind`.
Strings fixes_for(const Invocation& invocation, std::string_view kind);

// The note that tells the user of a fix.
Finding describe_fix(const std::string& id);

}  // namespace gpuwheel::compile
