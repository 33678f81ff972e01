#include "workflow/summary.h"

#include "io/staged.h"

namespace gpuwheel::workflow {
namespace {

// GitHub drops a summary of more than 1 MiB.
constexpr std::size_t most_rows = 1000;
constexpr std::size_t longest_text = 300;

// Compiler messages and file names must not become markup, mentions or links.
std::string as_markdown(std::string_view text) {
  std::string escaped;
  for (const char c : printable(replace_all(text.substr(0, longest_text), "\n", " ")))
    escaped += contains(R"(\`*_[]<>|&~#@$!:)", {&c, 1}) ? fmt::format("&#{};", int{c}) : std::string(1, c);
  return escaped;
}

std::string markdown_table(const Strings& heading, const std::vector<Strings>& rows) {
  if (rows.empty()) return {};
  std::string text =
      fmt::format("| {} |\n|{}|\n", join(heading, " | "), join(Strings(heading.size(), "---"), "|"));
  for (std::size_t i = 0; i < std::min(rows.size(), most_rows); ++i) {
    for (const std::string& field : rows[i]) text += fmt::format("| {} ", as_markdown(field));
    text += "|\n";
  }
  if (rows.size() > most_rows) text += fmt::format("\nand {} more\n", rows.size() - most_rows);
  return text + "\n";
}

// A line break would end the command, and let the rest be read as another.
std::string as_command_text(std::string_view text) {
  Strings lines;
  for (const std::string& line : split_lines(text)) lines.push_back(replace_all(printable(line), "%", "%25"));
  return join(lines, "%0A");
}

void annotate(const Findings& findings, const std::string& subject, Summary& summary) {
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::note) continue;
    const std::string title =
        as_command_text(subject.empty() ? finding.id : fmt::format("{} ({})", subject, finding.id));
    summary.annotations += fmt::format("::{} title={}::{}\n", to_string(finding.severity),
                                       replace_all(replace_all(title, ":", "%3A"), ",", "%2C"),
                                       as_command_text(finding.message + "\n" + finding.hint));
    summary.markdown += fmt::format("- **{}** {} {}\n", to_string(finding.severity), as_markdown(subject),
                                    as_markdown(finding.message));
  }
}

std::string last_part(const Value& path) {
  const Strings parts = split(path.text(), "/\\");
  return parts.empty() ? "" : parts.back();
}

}  // namespace

Summary summarise_jobs(const Matrix& matrix, const Jobs& jobs) {
  std::vector<Strings> built;
  for (const Job& job : jobs.builds)
    for (const std::string& cell : job.cells) built.push_back({cell, job.name});
  std::vector<Strings> others;
  others.reserve(jobs.published.size() + matrix.plan.dropped.size());
  for (const std::string& cell : jobs.published) others.push_back({cell, "already published"});
  for (const auto& [cell, reason] : matrix.plan.dropped) others.push_back({cell, reason});
  Summary summary{fmt::format("{} in {}{}\n\n", counted(built.size(), "cell"),
                              counted(jobs.builds.size(), "job"),
                              jobs.shards.empty() ? "" : ", after " + counted(jobs.shards.size(), "shard")) +
                  markdown_table({"Cell", "Job"}, built) + markdown_table({"Not built", "Reason"}, others)};
  for (const Findings& notes : {matrix.plan.notes, jobs.notes}) annotate(notes, "", summary);
  return summary;
}

Summary summarise_result(const Value& result) {
  std::vector<Strings> cells;
  for (const Value& cell : result["cells"].items())
    cells.push_back({cell["id"].text(), cell["status"].text(), cell["compiled"].text(), cell["reused"].text(),
                     join(cell["device_code"].strings(), ", "), last_part(cell["artifact"])});
  std::vector<Strings> files;
  for (const Value& file : result["files"].items())
    files.push_back({file["key"].text(), file["action"].text()});
  Summary summary{
      markdown_table({"Cell", "Status", "Compiled", "Reused", "Device code", "File"}, cells) +
      markdown_table({"File", result["dry_run"].boolean() ? "Action (dry run)" : "Action"}, files)};

  for (const Value& cell : result["cells"].items())
    annotate(findings_from(cell["findings"]), cell["id"].text(), summary);
  // A command that failed as a whole repeats its `error` among its findings, if it has that key.
  const bool only_error = result["findings"].items().empty() && !result["error"].is_null();
  annotate(findings_from(only_error ? Value::array().push(result["error"]) : result["findings"]), "",
           summary);
  return summary;
}

void collect_logs(const Value& result, const Path& folder) {
  for (const Value& cell : result["cells"].items())
    if (cell["artifact"].is_null() && is_file(cell["log"].text()))
      copy_whole_file(cell["log"].text(), folder / (last_part(cell["id"]) + ".log"));
}

bool append_to_runner_file(std::string_view name, std::string_view text) {
  const std::string path = variable(name);
  if (!path.empty()) File(path, File::Mode::append).write(text);
  return !path.empty();
}

}  // namespace gpuwheel::workflow
