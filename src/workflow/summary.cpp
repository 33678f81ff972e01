#include "workflow/summary.h"

#include <algorithm>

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
        as_command_text(subject.empty() ? std::string(finding.id.name())
                                        : fmt::format("{} ({})", subject, finding.id.name()));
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

// A job of a farm builds cells of one id for several projects.
std::string cell_name(const Value& result, const Value& cell) {
  const std::vector<Value>& cells = result["cells"].items();
  const bool is_shared = std::ranges::any_of(
      cells, [&](const Value& other) { return other["project"].text() != cell["project"].text(); });
  return (is_shared ? cell["project"].text() + "/" : "") + cell["id"].text();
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

Summary summarise_farm(const std::vector<plan::ProjectPlan>& projects, const FarmRun& run,
                       const Findings& notes) {
  std::map<std::string, std::size_t> building;
  std::size_t cells = 0;
  std::vector<Strings> jobs;
  for (const FarmJob& job : run.jobs) {
    Strings names;
    for (const plan::JobProject& project : job.projects) {
      building[project.name] += project.cells.size();
      if (!project.cells.empty()) names.push_back(project.name);
    }
    cells += job.job.cells.size();
    jobs.push_back({job.job.name, join(names, ", "), format_duration(job.estimate)});
  }
  std::map<std::string, Strings> later;
  for (const Postponed& part : run.postponed)
    later[part.project].push_back(fmt::format("{} ({})", part.cells, part.reason));
  std::vector<Strings> rows;
  rows.reserve(projects.size());
  for (const plan::ProjectPlan& project : projects)
    rows.push_back({project.name, project.release.version, std::to_string(project.published.size()),
                    std::to_string(building[project.name]), join(later[project.name], ", ")});
  Summary summary =
      summarise_notes(fmt::format("{} in {}", counted(cells, "cell"), counted(jobs.size(), "job")), notes);
  summary.markdown += "\n" + markdown_table({"Project", "Version", "Published", "This run", "Later"}, rows) +
                      markdown_table({"Job", "Projects", "Estimate"}, jobs);
  return summary;
}

Summary summarise_notes(const std::string& heading, const Findings& notes) {
  Summary summary{heading + "\n\n"};
  annotate(notes, "", summary);
  return summary;
}

Summary summarise_result(const Value& result) {
  std::vector<Strings> cells;
  for (const Value& cell : result["cells"].items())
    cells.push_back({cell_name(result, cell), cell["status"].text(), cell["compiled"].text(),
                     cell["reused"].text(), join(cell["device_code"].strings(), ", "),
                     last_part(cell["artifact"])});
  std::vector<Strings> files;
  for (const Value& file : result["files"].items())
    files.push_back({file["key"].text(), file["action"].text()});
  Summary summary{
      markdown_table({"Cell", "Status", "Compiled", "Reused", "Device code", "File"}, cells) +
      markdown_table({"File", result["dry_run"].boolean() ? "Action (dry run)" : "Action"}, files)};

  for (const Value& cell : result["cells"].items())
    annotate(findings_from(cell["findings"]), cell_name(result, cell), summary);
  // A command that failed as a whole repeats its `error` among its findings, if it has that key.
  const bool only_error = result["findings"].items().empty() && !result["error"].is_null();
  annotate(findings_from(only_error ? Value::array().push(result["error"]) : result["findings"]), "",
           summary);
  return summary;
}

void collect_logs(const Value& result, const Path& folder) {
  for (const Value& cell : result["cells"].items())
    if (cell["artifact"].is_null() && is_file(cell["log"].text()))
      copy_whole_file(cell["log"].text(),
                      folder / (join(split(cell_name(result, cell), "/\\"), "-") + ".log"));
}

std::string shown(const Summary& summary) {
  return append_to_runner_file("GITHUB_STEP_SUMMARY", summary.markdown) ? summary.annotations
                                                                        : summary.markdown;
}

bool append_to_runner_file(std::string_view name, std::string_view text) {
  const std::string path = variable(name);
  if (!path.empty()) File(path, File::Mode::append).write(text);
  return !path.empty();
}

}  // namespace gpuwheel::workflow
