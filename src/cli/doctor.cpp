#include "doctor/doctor.h"

#include "cli/cell_options.h"
#include "cli/commands.h"
#include "doctor/self_test.h"

namespace gpuwheel::cli {
namespace {

Outcome run_doctor(const Arguments& arguments) {
  doctor::Report report = doctor::examine(arguments.text("DIR", "."), read_cell_options(arguments));
  const bool self_test = arguments.has("--self-test");
  const auto steps = self_test ? doctor::run_self_test(report) : std::vector<doctor::SelfTestStep>{};
  Outcome outcome{has_error(report.findings) ? 1 : 0,
                  self_test ? doctor::describe(report, steps) : doctor::describe(report),
                  doctor::to_value(report)};
  if (self_test) outcome.json.set("self_test", doctor::to_value(steps));
  return outcome;
}

}  // namespace

CommandSpec doctor_command() {
  std::vector<Option> options = cell_options(setting_options());
  options.insert(options.begin(), {"DIR", "", "The project; by default the working folder"});
  options.push_back(
      {"--self-test", "", "Also compile, link and inspect a tiny kernel with the chosen tools"});
  return {.name = "doctor",
          .summary = "Show what is installed, what fits, and how to fix the rest",
          .example = "gpuwheel doctor\ngpuwheel doctor --backend cu128 --self-test",
          .options = options,
          .failure_json = Value::table({{"ok", false}, {"findings", Value::array()}}),
          .run = run_doctor};
}

}  // namespace gpuwheel::cli
