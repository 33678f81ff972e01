#include "base/error.h"
#include "cli/commands.h"
#include "explain/describe.h"
#include "platform/files.h"

namespace gpuwheel::cli {
namespace {

File open_log(const std::string& name) {
  if (name == "-") return File::standard_input();
  try {
    if (is_folder(name)) throw Error(name, "it is a folder");
    return File(name);
  } catch (const Error& error) {
    throw Error::usage(fmt::format("cannot read the log `{}`", name), error.cause());
  }
}

Outcome run_explain(const Arguments& arguments) {
  if (arguments.has("LOG") == arguments.has("--causes"))
    throw Error::usage("name one log, or give --causes", {}, "`gpuwheel explain -` reads standard input");
  const explain::Rules rules = explain::load_rules();
  if (arguments.has("--causes")) {
    Value causes = Value::array();
    for (const explain::Cause& cause : rules.causes)
      causes.push(Value::table({{"id", cause.id},
                                {"meaning", cause.wording.meaning},
                                {"example", cause.example},
                                {"fix", cause.wording.fix}}));
    return {.text = explain::troubleshooting_page(rules), .json = Value::table({{"causes", causes}})};
  }
  File log = open_log(arguments.text("LOG"));
  const explain::Explanation explanation =
      explain::explain_log(rules, [&](std::span<char> buffer) { return log.read(buffer); });
  return {.text = explain::describe(explanation),
          .json = Value::table({{"findings", explain::findings_value(explanation)}})};
}

}  // namespace

CommandSpec explain_command() {
  return {.name = "explain",
          .summary = "Find the root cause of a failed build in its log, and the fix",
          .example = "gpuwheel explain build.log\npip install -v . 2>&1 | gpuwheel explain -",
          .options = {{.name = "LOG", .help = "Any build's output, or - for standard input"},
                      {.name = "--causes", .help = "List the known causes and their fixes instead"}},
          .failure_json = Value::table({{"findings", Value::array()}}),
          .run = run_explain};
}

}  // namespace gpuwheel::cli
