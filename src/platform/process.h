// Child processes. They get argument vectors, never a shell string, and do not outlive their Child, even if
// gpuwheel is killed.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "platform/system.h"
#include "platform/variables.h"

namespace gpuwheel {

struct Command {
  Strings argv;                          // a bare program name is looked up in the PATH of `variables`
  Path folder{};                         // empty: this process's own
  std::optional<Variables> variables{};  // nothing: this process's own
  bool low_priority = false;             // for the steps of a build
};

// `merged` reports all as Stream::out, in order. Only `inherit` passes on standard input.
enum class Output { merged, separate, inherit };
using OutputSink = std::function<void(Stream stream, std::string_view bytes)>;

class Child {
 public:
  // Throws when the program cannot be started.
  Child(const Command& command, Output output);
  Child(Child&&) noexcept;
  Child& operator=(Child&&) noexcept;
  // Ends the process and all that it started.
  ~Child();

  // Passes on output for up to `timeout`. Returns the exit status once the process has ended and its
  // output is drained; death by a signal is 128 plus its number.
  std::optional<int> poll(std::chrono::milliseconds timeout, const OutputSink& sink);
  // What the process and all that it started hold now: resident, or on Windows committed if that is more.
  std::uint64_t memory();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Waits for the command, and returns its exit status. Throws Interrupted on Ctrl-C.
// While the command is silent, `sink` gets empty text a few times a second.
int run(const Command& command, Output output, const OutputSink& sink = {});

struct Captured {
  int status = 0;
  std::string out;
  std::string err;
};

// Throws when the command cannot be started or runs past `limit`.
Captured capture(const Command& command, std::chrono::seconds limit = std::chrono::minutes(10));

// The command as a person would type it in a shell of `os`. For logs and hints only.
std::string display_command(const Strings& argv, Os os = host_os());
// One argument as CommandLineToArgvW reads it back.
std::string quote_windows_argument(std::string_view argument);
// The program of `command` as a path; throws when there is none.
Path resolve_program(const Command& command);

}  // namespace gpuwheel
