#include <unistd.h>

#include "platform/keyboard.h"

namespace gpuwheel {

bool input_is_terminal() {
  return isatty(STDIN_FILENO) != 0;
}

}  // namespace gpuwheel
