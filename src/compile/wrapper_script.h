// A script in a compiler's place can do anything, and the cache would see none of it. The one kind that the
// launcher understands only hands its arguments on:
//
//   #!/bin/sh
//   exec /opt/gcc/bin/gcc -m64 "$@"
//
// The launcher runs that command in the script's place. A compile through any other script is not cached.
#pragma once

#include "base/text.h"

namespace gpuwheel::compile {

bool is_script(const Path& program);

// The command that the script `text` runs when it gets `arguments`. Nothing when it may do more than that.
std::optional<Strings> forwarded_command(std::string_view text, const Strings& arguments);

}  // namespace gpuwheel::compile
