// What Windows is given to start a command. It is plain text work, so it is tested on every system.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuwheel {

bool is_batch_file(const Path& program);

// cmd.exe has no escape for `%` on a command line, but expands only once: this variable must hold `%`.
constexpr std::string_view percent_variable = "GPUWHEEL_PERCENT";

// The line for CreateProcess. For a batch file it is that of cmd.exe, quoted so that no argument can start
// a command or read a variable. Throws when it is too long, or when a batch file would get a line break.
std::string windows_command_line(const Strings& argv);

}  // namespace gpuwheel
