#include "wheel/retag.h"

#include "cli/commands.h"
#include "io/pattern.h"

namespace gpuwheel::cli {
namespace {

Outcome run_retag(const Arguments& arguments) {
  const Path wheel = expand_to_one(arguments.text("WHEEL"));
  wheel::RetagOptions options{.torch_requirement = arguments.text("--require")};
  if (arguments.has("--local")) options.local = arguments.text("--local");
  const Path folder = wheel.has_parent_path() ? wheel.parent_path() : ".";
  const Path result = wheel::retag(wheel, options, arguments.text("--out", folder.string()));
  return {.text = result.string() + "\n", .json = Value::table({{"path", result}})};
}

}  // namespace

CommandSpec retag_command() {
  return {.name = "retag",
          .summary = "Write a label into a wheel, or mend one that was only renamed",
          .example = "gpuwheel retag saxpy-1.0-cp312-cp312-win_amd64.whl --local cu130torch2.11",
          .options = {{.name = "WHEEL",
                       .help = "The wheel, which stays unless the new one has its path",
                       .required = true},
                      {"--local", "LABEL", "The local version; empty removes it (default: the file name's)"},
                      {"--require", "REQUIREMENT", "Replace the requirement on torch, as in torch==2.11.*"},
                      {"--out", "DIR", "Where to write the new wheel (default: beside the old one)"}},
          .failure_json = Value::table({{"path", Value()}}),
          .run = run_retag};
}

}  // namespace gpuwheel::cli
