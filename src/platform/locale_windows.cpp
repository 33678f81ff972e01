#include "platform/locale.h"

namespace gpuwheel {

// The "C" locale leaves names as they are, and the manifest makes UTF-8 the code page. Under any named
// locale, libarchive would write a tar's names in the OEM code page.
void use_utf8_locale() {}

}  // namespace gpuwheel
