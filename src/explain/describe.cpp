#include "explain/describe.h"

#include <algorithm>

#include "io/report.h"

namespace gpuwheel::explain {
namespace {

constexpr std::size_t widest_command = 200;

std::string special_case(const Wording& wording) {
  std::string text = fmt::format("- {} {}\n", wording.meaning, wording.fix);
  for (const Candidate& candidate : wording.candidates)
    text += fmt::format("  - [`{0}`](#{0}): {1}\n", candidate.id, candidate.text);
  return text;
}

std::string cause_section(const Cause& cause, const std::vector<Sign>& signs) {
  std::string text = fmt::format("\n### `{}`\n\n{}\n\n```text\n{}\n```\n\n{}\n", cause.id,
                                 cause.wording.meaning, cause.example, cause.wording.fix);
  Strings cases;
  for (const Sign& sign : signs)
    if (sign.id == cause.id && sign.wording.fix != cause.wording.fix &&
        !includes(cases, special_case(sign.wording)))
      cases.push_back(special_case(sign.wording));
  return cases.empty() ? text : fmt::format("{}\nSpecial cases:\n\n{}", text, join(cases, ""));
}

// torch's commands run to thousands of characters. A long one keeps its program and its source files.
std::string shortened(const std::string& command) {
  if (command.size() <= widest_command) return command;
  const std::size_t program_end =
      std::min({command.find(" -"), command.find(" /nologo"), command.find(" /c "), command.find(" /show")});
  if (program_end > widest_command) return "...";
  Strings kept{command.substr(0, program_end), "..."};
  for (const std::string& word : split(command.substr(program_end), " \""))
    if (matches_any(word, "*.cu *.hip *.cpp *.cc *.cxx *.c") && kept.size() < 5) kept.push_back(word);
  return join(kept, " ");
}

std::string diagnosis_text(const Diagnosis& diagnosis) {
  Finding shown = diagnosis.finding;
  if (!diagnosis.candidates.empty()) shown.id = FindingId::from_data(join_words(diagnosis.candidates, "or"));
  if (shown.line != 0)
    shown.message += fmt::format("\nline {}: {}", shown.line, join(diagnosis.excerpt, "\n  "));
  if (!diagnosis.file.empty()) shown.message += "\nfile: " + diagnosis.file;
  if (!diagnosis.command.empty())
    shown.message +=
        fmt::format("\ncommand, on line {}: {}", diagnosis.command_line, shortened(diagnosis.command));
  return report::format_finding(shown);
}

}  // namespace

std::string describe(const Explanation& explanation) {
  Strings texts;
  for (const Diagnosis& diagnosis : explanation.diagnoses) texts.push_back(diagnosis_text(diagnosis));
  if (!texts.empty()) return join(texts, "\n");
  if (explanation.last_lines.empty())
    return "The log is empty. Save the error output too: `pip install -v ... > build.log 2>&1`.\n";
  if (explanation.ends_in_success) return "The log shows no failure.\n";
  return fmt::format(
      "The log reports neither an error nor a success. It ends with:\n  {}\nIf the command failed, the log "
      "is cut "
      "short or lacks the error output. Save all of it: `pip install -v ... > build.log 2>&1`.\n",
      join(explanation.last_lines, "\n  "));
}

Value findings_value(const Explanation& explanation) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Value() : Value(text); };
  Value findings = Value::array();
  for (const Diagnosis& diagnosis : explanation.diagnoses) {
    Finding shown = diagnosis.finding;
    const std::string text = diagnosis.excerpt.empty() ? "" : diagnosis.excerpt.front();
    if (!text.empty()) shown.message += "\n" + text;
    findings.push(to_value(shown)
                      .set("text", text)
                      .set("candidates", diagnosis.candidates)
                      .set("file", or_null(diagnosis.file))
                      .set("command", or_null(diagnosis.command)));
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
