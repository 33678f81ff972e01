// Where no path map reaches, an object holds the paths of torch's headers, which differ in each environment.
// For such compiles the launcher names the headers by one path that all cells share.
#pragma once

#include "compile/invocation.h"

namespace gpuwheel::compile {

// Lets launchers show `headers` as `alias`, which they make when the first one needs it.
void offer_header_alias(Variables& variables, const Path& headers, const Path& alias);

// `argv` with the alias on offer in place of the real folder; unchanged when there is none.
Strings with_header_alias(Strings argv, const Variables& variables);

}  // namespace gpuwheel::compile
