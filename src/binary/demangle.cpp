#include "binary/demangle.h"

#include "base/text.h"

namespace gpuwheel::binary {

std::string demangle(std::string_view symbol) {
  return printable(symbol.substr(0, 300));
}

}  // namespace gpuwheel::binary
