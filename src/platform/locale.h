#pragma once

namespace gpuwheel {

// Makes the C library treat text as UTF-8, for libraries that convert names through it.
void use_utf8_locale();

}  // namespace gpuwheel
