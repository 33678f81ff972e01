// The headers that fixes lay over the include path: text to read first, stand-ins and corrected copies.
// Neither torch's files nor the project's change.
#pragma once

#include "compile/invocation.h"
#include "fixes/fix.h"

namespace gpuwheel::compile {

// The name under which the compiler reads an entry's `include`.
std::string first_header_of(const fixes::Fix& fix);

// The text of each header by its name. A stand-in is left out where the compile can reach the real header,
// and a corrected copy where it cannot, or where that header lacks the fault.
fixes::Texts headers_of(const fixes::Fix& fix, const Invocation& invocation);

// Holds every folder that write_overlay() returns.
Path overlays_folder();

// Writes the headers into gpuwheel's home, unless they are there already, and returns their folder.
Path write_overlay(const fixes::Texts& headers);

}  // namespace gpuwheel::compile
