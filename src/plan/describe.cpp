#include "plan/describe.h"

#include "io/report.h"
#include "io/secret_variables.h"
#include "plan/axes.h"
#include "plan/label.h"

namespace gpuwheel::plan {
namespace {

Value variables_value(const std::map<std::string, std::string>& variables) {
  Value table = Value::table();
  for (const auto& [name, value] : variables) table.set(name, mask_variable(name, value));
  return table;
}

Value cell_value(const PlannedCell& planned) {
  const Cell& cell = planned.cell;
  Value value = Value::table({{"id", cell.id()}, {"project", cell.project}, {"cpu", cell.target.cpu}});
  for (const Axis axis : {Axis::os, Axis::python, Axis::torch, Axis::backend}) {
    const std::string text = value_of(cell, axis);
    value.set(to_string(axis), text.empty() ? Value() : Value(text));
  }
  value.set("platform", cell.target.to_string()).set("archs", to_strings(cell.archs));
  if (planned.library) {
    value.set("config", cell.config()).set("archive", planned.library->archive);
    value.set("cmake", variables_value(planned.library->cmake));
  } else {
    value.set("label", preview_label(planned.settings.label, cell));
    value.set("interpreter", cell.interpreter().empty() ? Value() : Value(cell.interpreter()));
  }
  return value.set("env", variables_value(planned.settings.env));
}

std::string cell_details(const PlannedCell& planned) {
  const Value value = cell_value(planned);
  std::string text = fmt::format("\n{}\n", planned.cell.id());
  if (!planned.cell.interpreter().empty())
    text += printable(fmt::format("  in {}", planned.cell.interpreter())) + "\n";
  for (const std::string_view table : {"env", "cmake"})
    for (const auto& [name, item] : value[table].members())
      text += printable(fmt::format("  {}{}={}", table == "cmake" ? "-D" : "", name, item.text())) + "\n";
  return text;
}

std::string project_text(const ProjectPlan& project, bool with_dropped, bool verbose) {
  const Plan& plan = project.plan;
  const bool library = !plan.cells.empty() && plan.cells.front().library;
  std::vector<Strings> cells{
      {counted(plan.cells.size(), "cell"), library ? "archive" : "label", "architectures"}};
  for (const PlannedCell& planned : plan.cells)
    cells.push_back({planned.cell.id(),
                     library ? planned.library->archive : preview_label(planned.settings.label, planned.cell),
                     join(to_strings(planned.cell.archs), " ")});
  std::string text = plan.cells.empty() ? "0 cells\n" : report::format_table(cells);

  std::vector<Strings> dropped{{fmt::format("{} dropped", plan.dropped.size()), "reason"}};
  for (const auto& [id, reason] : plan.dropped) dropped.push_back({id, reason});
  if (!plan.dropped.empty() && with_dropped) text += "\n" + report::format_table(dropped);
  if (verbose)
    for (const PlannedCell& planned : plan.cells) text += cell_details(planned);
  return text;
}

Strings summary_row(const ProjectPlan& project) {
  if (project.failure) return {project.name, "-", "failed", "-", "-"};
  return {project.name, project.release.version.empty() ? "-" : printable(project.release.version),
          std::to_string(project.plan.cells.size()), std::to_string(project.published.size()),
          std::to_string(project.plan.dropped.size())};
}

Value project_value(const ProjectPlan& project) {
  const std::string& version = project.release.version;
  return Value::table(
      {{"name", project.name},
       {"version", version.empty() ? Value() : Value(version)},
       {"needs", project.needs},
       {"error", project.failure ? gpuwheel::to_value(project.failure->finding()) : Value()}});
}

}  // namespace

std::string to_text(const std::vector<ProjectPlan>& projects, bool verbose) {
  if (projects.size() == 1 && !projects[0].failure) {
    const std::size_t published = projects[0].published.size();
    return project_text(projects[0], true, verbose) +
           (published == 0 ? "" : fmt::format("\n{} already published\n", counted(published, "cell")));
  }
  std::string text;
  std::vector<Strings> summary{{"Project", "Version", "To build", "Published", "Dropped"}};
  for (const ProjectPlan& project : projects) {
    summary.push_back(summary_row(project));
    const bool has_no_cell = project.plan.cells.empty() && project.published.empty();
    const bool with_dropped = !project.plan.dropped.empty() && (verbose || has_no_cell);
    if (!project.plan.cells.empty() || with_dropped)
      text += fmt::format("{}\n{}\n", project.name, project_text(project, with_dropped, verbose));
  }
  // The summary comes last, so that it stays on the screen.
  return text + report::format_table(summary);
}

Value to_value(const std::vector<Dropped>& dropped) {
  Value list = Value::array();
  for (const auto& [id, reason] : dropped) list.push(Value::table({{"id", id}, {"reason", reason}}));
  return list;
}

Value to_value(const std::vector<ProjectPlan>& projects) {
  Value summaries = Value::array();
  Value cells = Value::array();
  Value published = Value::array();
  Value dropped = Value::array();
  Findings findings = notes_of(projects);
  for (const ProjectPlan& project : projects) {
    summaries.push(project_value(project));
    for (const PlannedCell& planned : project.plan.cells) cells.push(cell_value(planned));
    for (const PublishedCell& cell : project.published)
      published.push(Value::table({{"id", cell.cell.id()}, {"project", project.name}, {"file", cell.file}}));
    for (const auto& [id, reason] : project.plan.dropped)
      dropped.push(Value::table({{"id", id}, {"project", project.name}, {"reason", reason}}));
    if (project.failure) findings.push_back(failure_of(project));
  }
  Value value = Value::table();
  value.set("projects", std::move(summaries)).set("cells", std::move(cells));
  value.set("published", std::move(published)).set("dropped", std::move(dropped));
  value.set("findings", gpuwheel::to_value(findings));
  return value;
}

}  // namespace gpuwheel::plan
