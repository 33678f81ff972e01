// platform/ is the only folder that calls the operating system. This file has the facts about the machine and
// the process.
//
// Invariants:
// - A header is the same for all systems. Its code is in NAME_linux.cpp and NAME_windows.cpp, of which CMake
//   chooses one, and in NAME.cpp where that is shared. The exceptions say so in their first line.
// - Text is UTF-8 on both sides of every call; only the Windows files see UTF-16.
// - Work that needs no system, such as quoting a Windows command line, is shared, and tested everywhere.
// - A child process does not outlive its Child (process.h).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/os.h"
#include "base/text.h"

namespace gpuwheel {

Os host_os();
// As Linux names it: `x86_64` or `aarch64`.
std::string host_cpu();
// Adds `.exe` on Windows.
std::string program_name(std::string_view stem);

// Call first in main(). Sets up the console and Ctrl-C, and returns the arguments as UTF-8.
Strings start_program(int argc, char** argv);
Path own_executable();
std::uint32_t own_process_id();
// `NAME=value` for each variable of this process; see Variables.
Strings environment_block();

// After Ctrl-C or a request to terminate, this throws Interrupted. Long loops call it.
void check_interrupt();

// GPUWHEEL_HOME, else the user's folder for such data.
Path gpuwheel_home();
Path user_home();

// The processors that this process may use.
unsigned processor_count();

enum class Stream { out, err };
// The width of the terminal behind `stream`; 0 when it is a file or a pipe.
int terminal_width(Stream stream);
// Writes UTF-8 at once, with no newline translation. False if the disk is full; a reader that has left is no
// fault.
bool write_stream(Stream stream, std::string_view text);

// Keeps the machine from sleeping while it lives.
class StayAwake {
 public:
  StayAwake();
  ~StayAwake();
  StayAwake(const StayAwake&) = delete;
  StayAwake& operator=(const StayAwake&) = delete;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuwheel
