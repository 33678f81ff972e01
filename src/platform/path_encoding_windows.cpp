// GCC 12's std::filesystem widens a narrow path through mbrtowc, which in MinGW's C locale reads Latin-1,
// although it narrows paths to UTF-8. The MinGW link sends those calls here. Microsoft's library needs
// none of this, since it follows the code page that the manifest sets.
#include <cstring>
#include <cwchar>

#include "base/unicode.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the linker dictates the name
extern "C" std::size_t __wrap_mbrtowc(wchar_t* unit, const char* bytes, std::size_t size,
                                      std::mbstate_t* state) {
  wchar_t pending = 0;
  if (state != nullptr) std::memcpy(&pending, state, sizeof pending);
  wchar_t result = pending;
  std::size_t used = 1;
  pending = 0;
  if (result == 0 && bytes != nullptr && size > 0) {
    std::string_view rest(bytes, size);
    const char32_t code = gpuwheel::take_utf8(rest).value_or(gpuwheel::replacement_character);
    used = size - rest.size();
    result = static_cast<wchar_t>(code);
    // A surrogate pair takes two calls; the second uses up the last byte.
    if (code >= 0x10000) {
      result = static_cast<wchar_t>(0xd800 + ((code - 0x10000) >> 10));
      pending = static_cast<wchar_t>(0xdc00 + (code & 0x3ff));
      --used;
    }
  }
  if (state != nullptr) std::memcpy(state, &pending, sizeof pending);
  if (unit != nullptr) *unit = result;
  return result == 0 ? 0 : used;
}
