#include "cli/commands.h"

namespace gpuwheel::cli {

std::vector<CommandSpec> all_commands() {
  std::vector<CommandSpec> commands;
  return commands;
}

}  // namespace gpuwheel::cli
