#include <algorithm>

#include "base/error.h"
#include "cli/cell_options.h"
#include "cli/commands.h"
#include "cli/compile_options.h"
#include "compile/session.h"
#include "doctor/target.h"
#include "io/home.h"
#include "io/report.h"
#include "io/secret_variables.h"
#include "io/text_file.h"
#include "platform/files.h"
#include "platform/process.h"
#include "source/build_scripts.h"
#include "toolchain/install_msvc.h"

namespace gpuwheel::cli {
namespace {

// Cells that differ only in Python or torch get the same tools.
doctor::Target only_target(const plan::Options& options) {
  const doctor::Targets targets = doctor::find_targets(".", options);
  if (targets.list.empty())
    throw Error::usage("no cell is for this system", "", "`gpuwheel plan` lists the cells");
  Strings backends;
  for (const doctor::Target& target : targets.list)
    if (const std::string name = target.cell.backend.to_string(); !includes(backends, name))
      backends.push_back(name);
  if (backends.size() > 1)
    throw Error::usage("a command runs in one toolchain", "the cells have " + join_words(backends, "and"),
                       fmt::format("choose one, as in `--backend {}`", backends.front()));
  return targets.list.front();
}

// The command may run a project's code, so it sees what a build of the working folder would.
void withhold_variables(const Strings& argv, doctor::Target& target) {
  const Path folder = std::filesystem::current_path();
  std::vector<Path> files = list_folder(folder);
  for (const Path& inner : list_folder(folder)) append(files, list_folder(inner));
  std::string scripts = source::read_command_scripts(folder, {argv});
  for (const Path& file : files)
    if (source::is_build_script(file, folder) && is_file(file)) scripts += read_file(file);
  const Variables inherited = Variables::inherited();
  const PassedVariables passed = pass_variables(inherited, scripts);
  for (const auto& [name, value] : inherited.entries()) {
    const bool was_set_for_cell =
        target.settings.env.contains(name) || target.request.variables.get(name) != value;
    if (passed.variables.find(name) || was_set_for_cell) continue;
    target.request.variables.unset(name);
    if (includes(passed.withheld, name)) report::finding(withheld_note(name));
  }
}

Outcome run_in_toolchain(const Arguments& arguments) {
  const Strings argv = arguments.list("--");
  if (argv.empty())
    throw Error::usage("a command is needed", "",
                       "put it after `--`, as in `gpuwheel run -- nvcc --version`");
  const HomeInUse in_use;
  compile::Session session(read_compile_options(arguments));

  doctor::Target target = only_target(read_cell_options(arguments));
  withhold_variables(argv, target);
  toolchain::offer_msvc({target.request});
  toolchain::Toolchain tools = toolchain::prepare_toolchain(target.request);
  for (const Finding& note : tools.notes) report::finding(note);
  report::step("Using " + tools.summary);
  if (target.python && arguments.has("--python"))
    for (const Path& folder : {target.python->scripts, target.python->executable.parent_path()})
      tools.variables.prepend_folder("PATH", folder);
  const StayAwake awake;
  return {.status = session.run({.argv = argv, .variables = tools.variables})};
}

}  // namespace

CommandSpec run_in_toolchain_command() {
  std::vector<Option> options = compile_options();
  options.push_back(
      {"--env", "NAME=VALUE", "Set a variable for the command; NAME alone passes yours on", true});
  return {.name = "run",
          .summary = "Run a command in the activated toolchain",
          .example = "gpuwheel run --backend cu128 -- python setup.py develop",
          .options = cell_options(options),
          .run = run_in_toolchain,
          .takes_command = true};
}

}  // namespace gpuwheel::cli
