#pragma once

#include <span>

#include "cli/command.h"

namespace gpuwheel::cli {

struct Invocation {
  const CommandSpec* command = nullptr;  // null when help or the version was asked for
  bool json = false;
  std::string help;
};

// `words` leaves out the program's name. Fills in the fields of the command's options. Throws a usage error.
Invocation parse_command_line(std::span<const CommandSpec> commands, const Strings& words);

// Its own, and --json where it reports.
std::vector<Option> options_of(const CommandSpec& command);

// The command that `words` begins with, however wrong the rest is; null when there is none.
const CommandSpec* named_command(std::span<const CommandSpec> commands, std::span<const std::string> words);

}  // namespace gpuwheel::cli
