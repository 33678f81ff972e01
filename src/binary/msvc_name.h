// Visual C++'s decorated names, as far as the exports of a DLL use them. LLVM's demangler reads them all,
// but comes only in a package of 270 MB, or in 130 MB of source for the cross-build.
#pragma once

#include <string>
#include <string_view>

namespace gpuwheel::binary {

// `c10::Device::str()` of `?str@Device@c10@@QEBA...`. Parameters that it cannot read become `(...)`, and a
// name that it cannot read becomes empty text.
std::string decode_msvc_name(std::string_view symbol);

}  // namespace gpuwheel::binary
