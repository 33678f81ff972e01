#include "explain/describe.h"

#include "io/report.h"

namespace gpuwheel::explain {
namespace {

std::string cause_section(const Cause& cause, const std::vector<Sign>& signs) {
  std::string text = fmt::format("\n### `{}`\n\n{}\n\n```text\n{}\n```\n\n{}\n", cause.id,
                                 cause.wording.meaning, cause.example, cause.wording.fix);
  Strings cases;
  for (const Sign& sign : signs) {
    const std::string line = fmt::format("- {} {}\n", sign.wording.meaning, sign.wording.fix);
    if (sign.id == cause.id && sign.wording.fix != cause.wording.fix && !includes(cases, line))
      cases.push_back(line);
  }
  return cases.empty() ? text : fmt::format("{}\nSpecial cases:\n\n{}", text, join(cases, ""));
}

}  // namespace

std::string describe(const Explanation& explanation) {
  if (explanation.last_lines.empty())
    return "The log is empty. Save the error output too: `pip install -v ... > build.log 2>&1`.\n";
  if (explanation.diagnoses.empty()) return "The log shows no failure.\n";
  Strings texts;
  for (const auto& [kind, finding, excerpt] : explanation.diagnoses) {
    Finding shown = finding;
    shown.message += fmt::format("\nline {}: {}", finding.line, join(excerpt, "\n  "));
    texts.push_back(report::format_finding(shown));
  }
  return join(texts, "\n");
}

Value findings_value(const Explanation& explanation) {
  Value findings = Value::array();
  for (const auto& [kind, finding, excerpt] : explanation.diagnoses) {
    Finding shown = finding;
    shown.message += "\n" + excerpt.front();
    findings.push(to_value(shown).set("text", excerpt.front()));
  }
  return findings;
}

std::string troubleshooting_page(const Rules& rules) {
  std::string text =
      "# Troubleshooting\n\n"
      "<!-- Generated from data/causes/ by `gpuwheel explain --causes`. Edit the rules, not this page. "
      "-->\n\n"
      "Each cause that [`gpuwheel explain`](explain.md) knows, with one of its messages and the fix. Given a "
      "log, the\n"
      "command also fills in the versions that it finds there.\n";
  std::string topic;
  for (const Cause& cause : rules.causes) {
    if (cause.topic != topic) text += fmt::format("\n## {}\n", cause.topic);
    topic = cause.topic;
    text += cause_section(cause, rules.signs);
  }
  return text;
}

}  // namespace gpuwheel::explain
