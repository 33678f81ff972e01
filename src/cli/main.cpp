#include <algorithm>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/parser.h"
#include "io/report.h"
#include "pipeline/handover.h"
#include "pipeline/pipeline.h"
#include "platform/system.h"
#include "steps/cmake.h"

namespace gpuwheel::cli {
namespace {

void print_json(const Value& result) {
  Value json = Value::table({{"schema", 1}});
  json.merge(result);
  report::data(to_json(json));
}

int run_command(const std::vector<CommandSpec>& commands, const Strings& words) {
  const Invocation invocation = parse_command_line(commands, words);
  if (invocation.command == nullptr) {
    report::data(invocation.help);
    return 0;
  }
  const Outcome outcome = invocation.command->run();
  report::status("");
  if (invocation.json)
    print_json(outcome.json);
  else
    report::data(outcome.text);
  return outcome.status;
}

// Under --json there is one object on standard output, even when the arguments could not be read.
void report_failure(const Error& error, const std::vector<CommandSpec>& commands, const Strings& words) {
  report::status("");
  report::error(error);
  if (!includes({words.begin(), std::ranges::find(words, "--")}, "--json")) return;
  const CommandSpec* command = named_command(commands, words);
  Value json = command != nullptr ? command->failure_json : Value::table();
  if (json["findings"].is_array()) json.set("findings", to_value(Findings{error.finding()}));
  print_json(json.set("error", to_value(error.finding())));
}

Strings in_usual_form(Strings words) {
  if (words == Strings{"version"}) return {"--version"};
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  // All after the compiler's name is the compiler's.
  if (words.size() > 1 && words[0] == "launch" && !words[1].starts_with('-'))
    words.insert(words.begin() + 1, "--");
  return words;
}

int run_program(const Strings& arguments) {
  Strings words(arguments.begin() + 1, arguments.end());
  const std::vector<CommandSpec> commands = all_commands();
  try {
    if (Path(arguments.front()).stem() == steps::nvcc_stand_in) return steps::run_as_nvcc(words);
    if (words.size() == 2 && words[0] == pipeline::handover_option) {
      report::data(to_json(pipeline::build_handed_over(words[1])));
      return 0;
    }
    words = in_usual_form(std::move(words));
    const int status = run_command(commands, words);
    if (report::lost_data())
      throw Error("cannot write to standard output", "the disk is full", "free some space")
          .with_id("disk-full");
    return status;
  } catch (const Error& error) {
    report_failure(error, commands, words);
    return error.exit_status();
  } catch (const Interrupted& interrupted) {
    report_failure(Error(interrupted.what()), commands, words);
    return 130;
  } catch (const std::exception& error) {
    report_failure(Error("gpuwheel met an unexpected fault", error.what()), commands, words);
    return 1;
  }
}

}  // namespace
}  // namespace gpuwheel::cli

int main(int argc, char** argv) {
  return gpuwheel::cli::run_program(gpuwheel::start_program(argc, argv));
}
