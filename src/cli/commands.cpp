#include "cli/commands.h"

namespace gpuwheel::cli {

std::vector<CommandSpec> all_commands() {
  std::vector<CommandSpec> commands;
  commands.push_back(install_command());
  commands.push_back(init_command());
  commands.push_back(doctor_command());
  commands.push_back(plan_command());
  commands.push_back(build_command());
  commands.push_back(run_in_toolchain_command());
  commands.push_back(launch_command());
  commands.push_back(toolkit_command());
  commands.push_back(cache_command());
  commands.push_back(clean_command());
  commands.push_back(inspect_command());
  commands.push_back(verify_command());
  commands.push_back(retag_command());
  commands.push_back(publish_command());
  commands.push_back(pick_command());
  commands.push_back(explain_command());
  commands.push_back(fixes_command());
  commands.push_back(ci_command());
  commands.push_back(completions_command());
  return commands;
}

}  // namespace gpuwheel::cli
