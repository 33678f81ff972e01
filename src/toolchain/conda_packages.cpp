#include "toolchain/conda_packages.h"

#include "base/secrets.h"
#include "io/report.h"
#include "io/scripts.h"
#include "io/uv.h"
#include "toolchain/facts.h"

namespace gpuwheel::toolchain {

void unpack_conda_packages(const std::string& what, const std::string& subdir, const Strings& specs,
                           const Path& root) {
  const Value& facts = toolchain_facts()["conda"];
  const std::string mirror(trim(variable("GPUWHEEL_CONDA_CHANNEL")));
  const std::string channel = mirror.empty() ? facts["channel"].text() : mirror;
  report::step(fmt::format("Installing {} from {}", what, mask_urls(channel)));
  Command command =
      uv_command({"run", "--quiet", "--no-project", "--with", facts["client"].text(), "python",
                  (scripts_folder() / "start.py").string(), "conda_packages", root.string(), subdir});
  append(command.argv, specs);
  // In a variable, a password stays out of process lists.
  command.variables->set("GPUWHEEL_CONDA_CHANNEL", channel);
  command.low_priority = true;
  if (const Captured result = capture(command, std::chrono::hours(2)); result.status != 0)
    throw uv_failure("cannot install " + what, mask_urls(result.err),
                     "check the connection, or name a mirror of conda-forge in GPUWHEEL_CONDA_CHANNEL");
}

}  // namespace gpuwheel::toolchain
