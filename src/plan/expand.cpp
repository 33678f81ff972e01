#include "plan/expand.h"

#include <algorithm>

#include "plan/checks.h"
#include "plan/defaults.h"
#include "plan/points.h"

namespace gpuwheel::plan {
namespace {

bool is_chosen(const Cell& cell, const Strings& only) {
  return only.empty() ||
         std::ranges::any_of(only, [&](const std::string& glob) { return matches_only(glob, cell); });
}

// Only for the whole matrix: an option may well leave out the cells that an entry is for.
Findings idle_selectors(const std::vector<Resolved>& points, const Inputs& inputs) {
  Findings notes;
  if (!inputs.request.axes.empty() || !inputs.request.interpreters.empty()) return notes;
  const auto check = [&](const Selector& selector, std::string_view what) {
    if (std::ranges::none_of(points,
                             [&](const Resolved& point) { return selector.matches(point.planned.cell); }))
      notes.push_back({"configuration", Severity::note,
                       fmt::format("{}: this {} matches no cell", selector.where, what)});
  };
  for (const Selector& entry : inputs.config.exclude) check(entry, "exclusion");
  for (const Layer& layer : inputs.config.layers) check(layer.when, "override");
  return notes;
}

// The user may expect a build in the active environment.
Findings unused_cpu_torch(const Inputs& inputs) {
  if (inputs.config.is_library || !inputs.request.interpreters.empty()) return {};
  for (const Axis axis : {Axis::torch, Axis::backend})
    if (inputs.request.axes.contains(axis) || inputs.config.matrix.contains(axis)) return {};
  const std::optional<environment::Python> active = inputs.machine.active_python();
  if (!inputs.config.include.empty() || !active || !active->torch || !active->torch->backend.is_cpu() ||
      !inputs.is_for_gpus())
    return {};
  return {
      {"torch-cpu-only", Severity::warning,
       fmt::format("the torch of `{}` is a CPU build, so a GPU torch is used in its place",
                   active->executable),
       "choose that torch with --torch and --backend; for a wheel without GPU code give `--backend cpu`"}};
}

void add_new_notes(const Findings& notes, Plan& plan) {
  for (const Finding& note : notes)
    if (std::ranges::count(plan.notes, note) == 0) plan.notes.push_back(note);
}

}  // namespace

std::vector<Resolved> resolve_all(const Inputs& inputs) {
  const std::vector<Point> points = all_points(inputs);
  Version newest_torch;
  for (const Point& point : points) newest_torch = std::max(newest_torch, point.cell.torch().release());
  std::vector<Resolved> results;
  std::map<std::string, std::size_t> places;
  for (const Point& point : points) {
    Cell cell = complete(point, inputs);
    cell.project = inputs.name;
    const Selector* exclusion = point.excludable ? exclusion_of(cell, inputs.config) : nullptr;
    Resolved result = exclusion != nullptr ? Resolved{{cell}, "excluded at " + exclusion->where}
                                           : resolve(cell, inputs, newest_torch);
    const auto [place, is_new] = places.emplace(cell.id(), results.size());
    if (is_new)
      results.push_back(std::move(result));
    else if (!results[place->second].problem.empty())
      results[place->second] = std::move(result);
  }
  return results;
}

Plan chosen_cells(const std::vector<Resolved>& points, const Inputs& inputs) {
  Plan plan{.notes = inputs.config.warnings, .project = inputs.project.name};
  for (const Resolved& point : points) {
    if (!is_chosen(point.planned.cell, inputs.request.only)) continue;
    if (point.problem.empty())
      plan.cells.push_back(point.planned);
    else
      plan.dropped.push_back({point.planned.cell.id(), point.problem});
    add_new_notes(point.notes, plan);
  }
  check_file_names(plan.cells);
  if (plan.cells.empty() && !plan.dropped.empty())
    plan.notes.push_back(
        {"no-cells", Severity::warning, "every cell is dropped", "`gpuwheel plan` gives each reason"});
  add_new_notes(unused_cpu_torch(inputs), plan);
  return plan;
}

Plan expand(const Inputs& inputs) {
  const std::vector<Resolved> points = resolve_all(inputs);
  check_options(points, inputs);
  check_archs(points, inputs);
  Plan plan = chosen_cells(points, inputs);
  add_new_notes(idle_selectors(points, inputs), plan);
  return plan;
}

}  // namespace gpuwheel::plan
