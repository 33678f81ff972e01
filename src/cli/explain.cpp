#include <memory>

#include "base/error.h"
#include "cli/commands.h"
#include "explain/describe.h"
#include "fixes/table.h"
#include "platform/files.h"

namespace gpuwheel::cli {
namespace {

struct ExplainArguments {
  std::optional<std::string> log;
  bool causes = false;
};

File open_log(const std::string& name) {
  if (name == "-") return File::standard_input();
  try {
    if (is_folder(name)) throw Error(name, "it is a folder");
    return File(name);
  } catch (const Error& error) {
    throw Error::usage(fmt::format("cannot read the log `{}`", name), error.cause());
  }
}

Outcome run_explain(const ExplainArguments& given) {
  if (given.log.has_value() == given.causes)
    throw Error::usage("name one log, or give --causes", {}, "`gpuwheel explain -` reads standard input");
  const explain::Rules rules = explain::load_rules();
  if (given.causes) {
    Value causes = Value::array();
    for (const explain::Cause& cause : rules.causes)
      causes.push(Value::table({{"id", cause.id},
                                {"meaning", cause.wording.meaning},
                                {"example", cause.example},
                                {"fix", cause.wording.fix}}));
    return {.text = explain::troubleshooting_page(rules), .json = Value::table({{"causes", causes}})};
  }
  File log = open_log(*given.log);
  explain::Explanation explanation =
      explain::explain_log(rules, [&](std::span<char> buffer) { return log.read(buffer); });
  for (explain::Diagnosis& diagnosis : explanation.diagnoses)
    if (const std::string advice =
            fixes::advice_for(join(diagnosis.excerpt, "\n"), [](const fixes::Fix&) { return true; });
        !advice.empty())
      diagnosis.finding.hint += (diagnosis.finding.hint.empty() ? "" : "\n") + advice;
  return {.text = explain::describe(explanation),
          .json = Value::table({{"findings", explain::findings_value(explanation)}})};
}

}  // namespace

CommandSpec explain_command() {
  const auto given = std::make_shared<ExplainArguments>();
  return {.name = "explain",
          .summary = "Find the root cause of a failed build in its log, and the fix",
          .example = "gpuwheel explain build.log\npip install -v . 2>&1 | gpuwheel explain -",
          .options = {{"LOG", "", "Any build's output, or - for standard input", &given->log},
                      {"--causes", "", "List the known causes and their fixes instead", &given->causes}},
          .failure_json = Value::table({{"findings", Value::array()}}),
          .run = [given] { return run_explain(*given); }};
}

}  // namespace gpuwheel::cli
