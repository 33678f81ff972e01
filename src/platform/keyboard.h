#pragma once

namespace gpuwheel {

// Whether standard input is a terminal, and not a file or a pipe.
bool input_is_terminal();

}  // namespace gpuwheel
