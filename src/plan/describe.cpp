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
  Value value = Value::table({{"id", cell.id()}});
  for (const Axis axis : {Axis::os, Axis::python, Axis::torch, Axis::backend}) {
    const std::string text = value_of(cell, axis);
    value.set(to_string(axis), text.empty() ? Value() : Value(text));
  }
  value.set("archs", to_strings(cell.archs));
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

}  // namespace

std::string to_text(const Plan& plan, bool verbose) {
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
  if (!plan.dropped.empty()) text += "\n" + report::format_table(dropped);
  if (verbose)
    for (const PlannedCell& planned : plan.cells) text += cell_details(planned);
  return text;
}

Value to_value(const std::vector<Dropped>& dropped) {
  Value list = Value::array();
  for (const auto& [id, reason] : dropped) list.push(Value::table({{"id", id}, {"reason", reason}}));
  return list;
}

Value to_value(const Plan& plan) {
  Value cells = Value::array();
  for (const PlannedCell& planned : plan.cells) cells.push(cell_value(planned));
  return Value::table(
      {{"cells", cells}, {"dropped", to_value(plan.dropped)}, {"findings", gpuwheel::to_value(plan.notes)}});
}

}  // namespace gpuwheel::plan
