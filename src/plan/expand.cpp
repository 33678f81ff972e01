#include <algorithm>
#include <set>

#include "plan/archs.h"
#include "plan/checks.h"
#include "plan/defaults.h"
#include "plan/inputs.h"

namespace gpuwheel::plan {
namespace {

constexpr std::size_t most_points = 10'000;

void check_size(std::size_t points) {
  if (points > most_points)
    throw Error::usage(fmt::format("the matrix has more than {} combinations", most_points), "",
                       "name fewer values");
}

std::vector<Point> multiplied(const std::vector<Point>& points, Axis axis, const Strings& values) {
  if (values.empty()) return points;
  check_size(points.size() * values.size());
  std::vector<Point> product;
  for (const Point& point : points) {
    for (const std::string& value : values) {
      product.push_back(point);
      set_value(product.back().cell, axis, value);
      product.back().has_backend |= axis == Axis::backend;
    }
  }
  return product;
}

// The interpreter's own torch takes the place of the configured torch and backends.
std::vector<Point> own_torch_points(const Point& start, const environment::Python& python,
                                    const Inputs& inputs) {
  const Point own{in_environment(start.cell, python, inputs.machine), true, start.excludable};
  const auto asked = inputs.request.axes.find(Axis::backend);
  for (const std::string& backend : asked == inputs.request.axes.end() ? Strings{} : asked->second) {
    if (value_matches(Axis::backend, backend, own.cell)) continue;
    throw Error::usage(fmt::format("`--backend {}` leaves no cell", backend),
                       fmt::format("the torch of `{}` is {}, a {} build", python.executable, own.cell.torch,
                                   own.cell.backend.to_string()),
                       fmt::format("the nearest is {}; add `--torch {}` to build in a new environment",
                                   own.cell.id(), own.cell.torch))
        .with_id(own.cell.backend.is_cpu() ? "torch-cpu-only" : "cuda-torch-mismatch");
  }
  return {own};
}

std::vector<Point> interpreter_points(Point start, const environment::Python& python, Axes axes,
                                      const Inputs& inputs) {
  if (python.torch && !inputs.request.axes.contains(Axis::torch))
    return own_torch_points(start, python, inputs);
  if (axes[Axis::torch].empty())
    throw Error::usage(fmt::format("`{}` has no torch", python.executable), "",
                       "install torch there, or add `--torch VERSION` to build in a new environment")
        .with_id("torch-missing-in-build-env");
  start.cell.python = python.version;
  if (start.cell.os == inputs.machine.os) start.cell.base_python = python.executable;
  std::vector<Point> points =
      multiplied(multiplied({start}, Axis::torch, axes[Axis::torch]), Axis::backend, axes[Axis::backend]);
  for (Point& point : points)
    if (python.torch && python.torch->version == point.cell.torch &&
        (!point.has_backend || python.torch->backend == point.cell.backend))
      point = {in_environment(point.cell, python, inputs.machine), true, point.excludable};
  return points;
}

std::vector<Point> points_of(Axes axes, bool excludable, const Inputs& inputs) {
  if (axes[Axis::os].empty()) axes[Axis::os] = inputs.machine.systems;
  if (axes[Axis::os].empty()) axes[Axis::os] = {std::string(to_string(inputs.machine.os))};
  if (axes[Axis::config].empty() && inputs.config.is_library) axes[Axis::config] = {"Release"};
  std::vector<Point> points;
  for (const Point& start : multiplied({{.excludable = excludable}}, Axis::os, axes[Axis::os])) {
    if (inputs.request.interpreters.empty() || inputs.request.axes.contains(Axis::python)) {
      std::vector<Point> product{start};
      for (const Axis axis : {Axis::python, Axis::torch, Axis::backend, Axis::config})
        product = multiplied(product, axis, axes[axis]);
      std::ranges::copy(product, std::back_inserter(points));
    }
    for (const environment::Python& python : inputs.request.interpreters)
      std::ranges::copy(interpreter_points(start, python, axes, inputs), std::back_inserter(points));
  }
  return points;
}

// An entry of `include` takes the axes that it leaves out from the matrix, and yields to the options.
std::vector<Point> included_points(const Axes& entry, Axes axes, const Inputs& inputs) {
  if (!inputs.request.interpreters.empty() && !inputs.request.axes.contains(Axis::python)) return {};
  for (const auto& [axis, values] : entry) {
    Strings kept = values;
    if (inputs.request.axes.contains(axis))
      std::erase_if(kept,
                    [&matrix = axes[axis]](const std::string& value) { return !includes(matrix, value); });
    if (kept.empty()) return {};
    axes[axis] = kept;
  }
  return points_of(axes, false, inputs);
}

std::vector<Point> all_points(const Inputs& inputs) {
  const Request& request = inputs.request;
  if (inputs.config.is_library && (!request.interpreters.empty() || request.axes.contains(Axis::python) ||
                                   request.axes.contains(Axis::torch)))
    throw Error::usage("a library has no Python and no torch", "", "leave out --python and --torch");
  Axes axes = inputs.config.matrix;
  for (const auto& [axis, values] : request.axes) axes[axis] = values;
  // A matrix of nothing but `include` is a plain list of cells.
  const bool listed = inputs.config.matrix.empty() && !inputs.config.include.empty();
  std::vector<Point> points = listed ? std::vector<Point>{} : points_of(axes, true, inputs);
  for (const Axes& entry : inputs.config.include) {
    std::ranges::copy(included_points(entry, axes, inputs), std::back_inserter(points));
    check_size(points.size());
  }
  return points.empty() ? points_of(axes, true, inputs) : points;
}

std::vector<Resolved> resolve_all(const Inputs& inputs) {
  const std::vector<Point> points = all_points(inputs);
  Version newest_torch;
  for (const Point& point : points) newest_torch = std::max(newest_torch, Version::leading(point.cell.torch));
  std::vector<Resolved> results;
  std::map<std::string, std::size_t> places;
  for (const Point& point : points) {
    const Cell cell = complete(point, inputs);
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

bool is_chosen(const Cell& cell, const Strings& only) {
  return only.empty() || std::ranges::any_of(only, [&](const std::string& glob) {
           return glob_match(lower(glob), cell.id());
         });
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

Findings plan_warnings(const Plan& plan, const Inputs& inputs) {
  Findings warnings;
  if (plan.cells.empty())
    warnings.push_back(
        {"no-cells", Severity::warning, "every cell is dropped", "`gpuwheel plan` gives each reason"});
  std::set<PythonVersion> pythons;
  for (const PlannedCell& planned : plan.cells) {
    pythons.insert(planned.cell.python);
    if (!planned.cell.interpreter.empty() && planned.cell.backend.is_cpu() &&
        !inputs.request.axes.contains(Axis::backend))
      warnings.push_back({"torch-cpu-only", Severity::warning,
                          fmt::format("the torch of `{}` is a CPU build, so the wheel gets no GPU code",
                                      planned.cell.interpreter),
                          "for GPU code give --torch and --backend, or install a CUDA or ROCm torch there"});
  }
  for (const Arch& arch :
       inputs.request.arch ? requested_archs(*inputs.request.arch, inputs.machine) : Archs{})
    if (std::ranges::none_of(plan.cells, [&](const PlannedCell& planned) {
          return arch.is_amd() ? planned.cell.backend.is_rocm() : planned.cell.backend.is_cuda();
        }))
      warnings.push_back(
          {"configuration", Severity::note,
           fmt::format("--arch names {} GPUs, and no cell is for them", arch.is_amd() ? "AMD" : "NVIDIA")});
  if (inputs.project.limited_api && pythons.size() > 1)
    warnings.push_back(
        {"configuration", Severity::warning,
         "the project may tag its wheel abi3, and then the cells of all Pythons write one file",
         "build it with the oldest Python alone"});
  return warnings;
}

}  // namespace

Plan expand(const Inputs& inputs) {
  const std::vector<Resolved> points = resolve_all(inputs);
  check_options(points, inputs);

  Plan plan{.notes = inputs.config.warnings, .project = inputs.project.name};
  const auto add_notes = [&](const Findings& notes) {
    for (const Finding& note : notes)
      if (std::ranges::count(plan.notes, note) == 0) plan.notes.push_back(note);
  };
  for (const Resolved& point : points) {
    if (!is_chosen(point.planned.cell, inputs.request.only)) continue;
    if (point.problem.empty())
      plan.cells.push_back(point.planned);
    else
      plan.dropped.push_back({point.planned.cell.id(), point.problem});
    add_notes(point.notes);
  }
  check_file_names(plan.cells);
  add_notes(idle_selectors(points, inputs));
  add_notes(plan_warnings(plan, inputs));
  return plan;
}

}  // namespace gpuwheel::plan
