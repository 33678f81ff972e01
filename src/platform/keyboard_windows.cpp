#include "platform/keyboard.h"
#include "platform/win32.h"

namespace gpuwheel {

bool input_is_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mode) != 0;
}

}  // namespace gpuwheel
