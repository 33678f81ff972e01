// One file per command: arguments in, one call, text or JSON out.
#pragma once

#include "cli/command.h"

namespace gpuwheel::cli {

// In the order of the help.
std::vector<CommandSpec> all_commands();

CommandSpec install_command();
CommandSpec init_command();
CommandSpec doctor_command();
CommandSpec plan_command();
CommandSpec build_command();
CommandSpec run_in_toolchain_command();
CommandSpec launch_command();
CommandSpec toolkit_command();
CommandSpec cache_command();
CommandSpec clean_command();
CommandSpec inspect_command();
CommandSpec verify_command();
CommandSpec retag_command();
CommandSpec publish_command();
CommandSpec pick_command();
CommandSpec explain_command();
CommandSpec fixes_command();
CommandSpec ci_command();
CommandSpec completions_command();

}  // namespace gpuwheel::cli
