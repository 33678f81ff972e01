// Questions to the person at the terminal.
#pragma once

#include <string_view>

namespace gpuwheel {

// Whether somebody can see a question and answer it: never in CI, or with a pipe as input.
bool can_ask();
// True for `y` or `yes` alone. Enter, and the end of the input, are a no.
bool ask_yes_or_no(std::string_view question);

}  // namespace gpuwheel
