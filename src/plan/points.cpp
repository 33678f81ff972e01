#include "plan/points.h"

#include <algorithm>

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
      product.back().any_release |= axis == Axis::torch && is_torch_series(value);
    }
  }
  return product;
}

bool runs_cell(const environment::Python& python, const Cell& cell, const Machine& machine) {
  if (python.os == Os::windows) return cell.target.os == Os::windows;
  return cell.target.os == machine.os && cell.target.cpu == machine.cpu;
}

// The interpreter's own torch takes the place of the configured torch and backends.
std::vector<Point> own_torch_points(const Point& start, const environment::Python& python,
                                    const Inputs& inputs) {
  const Point own{in_environment(start.cell, python, inputs.machine), true, start.excludable};
  const auto asked = inputs.request.axes.find(Axis::backend);
  for (const std::string& backend : asked == inputs.request.axes.end() ? Strings{} : asked->second) {
    if (value_matches(Axis::backend, backend, own.cell)) continue;
    throw Error::usage(fmt::format("`--backend {}` leaves no cell", backend),
                       fmt::format("the torch of `{}` is {}, a {} build", python.executable,
                                   own.cell.torch().to_string(), own.cell.backend.to_string()),
                       fmt::format("the nearest is {}; add `--torch {}` to build in a new environment",
                                   own.cell.id(), own.cell.torch().to_string()))
        .with_id(own.cell.backend.is_cpu() ? FindingId("torch-cpu-only") : FindingId("cuda-torch-mismatch"));
  }
  const auto configured = inputs.config.matrix.find(Axis::backend);
  const bool cpu_is_asked_for =
      asked != inputs.request.axes.end() ||
      (configured != inputs.config.matrix.end() && includes(configured->second, "cpu"));
  if (own.cell.backend.is_cpu() && !cpu_is_asked_for && inputs.is_for_gpus())
    throw Error::usage(fmt::format("the torch of `{}` is a CPU build", python.executable),
                       "the wheel would get no GPU code",
                       "install a CUDA or ROCm torch there, or add --torch to build in a new environment; "
                       "for a wheel without GPU code add `--backend cpu`")
        .with_id("torch-cpu-only");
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
  start.cell.wheel().python = python.version;
  if (runs_cell(python, start.cell, inputs.machine)) start.cell.wheel().base_python = python.executable;
  std::vector<Point> points =
      multiplied(multiplied({start}, Axis::torch, axes[Axis::torch]), Axis::backend, axes[Axis::backend]);
  for (Point& point : points)
    if (python.torch && python.torch->version == point.cell.torch().to_string() &&
        (point.has_backend ? python.torch->backend == point.cell.backend
                           : !python.torch->backend.is_cpu() || !inputs.is_for_gpus()))
      point = {in_environment(point.cell, python, inputs.machine), true, point.excludable};
  return points;
}

std::vector<Point> points_of(Axes axes, bool excludable, const Inputs& inputs) {
  if (axes[Axis::os].empty()) axes[Axis::os] = inputs.machine.systems;
  if (axes[Axis::os].empty())
    for (const environment::Python& python : inputs.request.interpreters)
      add_values(Axis::os, to_string(python.os.value_or(inputs.machine.os)), axes[Axis::os]);
  if (axes[Axis::os].empty()) axes[Axis::os] = {std::string(to_string(inputs.machine.os))};
  if (axes[Axis::config].empty() && inputs.config.is_library) axes[Axis::config] = {"Release"};
  std::vector<Point> starts = multiplied({{.excludable = excludable}}, Axis::os, axes[Axis::os]);
  for (Point& start : starts)
    if (start.cell.target.os == Os::linux) start.cell.target.cpu = inputs.machine.cpu;
  std::vector<Point> points;
  for (const Point& start : multiplied(starts, Axis::cpu, axes[Axis::cpu])) {
    if (inputs.request.interpreters.empty() || inputs.request.axes.contains(Axis::python)) {
      std::vector<Point> product{start};
      for (const Axis axis : {Axis::python, Axis::torch, Axis::backend, Axis::config})
        product = multiplied(product, axis, axes[axis]);
      std::ranges::copy(product, std::back_inserter(points));
    }
    for (const environment::Python& python : inputs.request.interpreters)
      std::ranges::copy(interpreter_points(start, python, axes, inputs), std::back_inserter(points));
    check_size(points.size());
  }
  return points;
}

// Whether one of `values` gives a cell what `value` does, as 2.7 does 2.7.1.
bool includes_value(Axis axis, const Strings& values, const std::string& value) {
  const auto in_cell = [&](const std::string& given) {
    Cell cell;
    set_value(cell, axis, given);
    return value_of(cell, axis);
  };
  return std::ranges::count(values, in_cell(value), in_cell) > 0;
}

// An entry of `include` takes the axes that it leaves out from the matrix, and yields to the options.
std::vector<Point> included_points(const Axes& entry, Axes axes, const Inputs& inputs) {
  if (!inputs.request.interpreters.empty() && !inputs.request.axes.contains(Axis::python)) return {};
  for (const auto& [axis, values] : entry) {
    Strings kept = values;
    if (inputs.request.axes.contains(axis))
      std::erase_if(kept, [&axes, named = axis](const std::string& value) {
        return !includes_value(named, axes[named], value);
      });
    if (kept.empty()) return {};
    axes[axis] = kept;
  }
  return points_of(axes, false, inputs);
}

}  // namespace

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

Cell in_environment(Cell cell, const environment::Python& python, const Machine& machine) {
  cell.wheel().python = python.version;
  cell.wheel().torch = TorchVersion(python.torch->version);
  cell.backend = python.torch->backend;
  cell.wheel().base_python.clear();
  if (runs_cell(python, cell, machine)) cell.wheel().interpreter = python.executable;
  return cell;
}

}  // namespace gpuwheel::plan
