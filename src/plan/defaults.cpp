#include "plan/defaults.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "io/knowledge.h"
#include "plan/archs.h"
#include "plan/availability.h"
#include "plan/resolve.h"

namespace gpuwheel::plan {
namespace {

// The active torch does not choose a CPU backend for a GPU project, or the other vendor's for named GPUs.
bool may_choose_backend(const Backend& backend, const Inputs& inputs) {
  return inputs.request.arch ? names_gpu_for(backend, *inputs.request.arch, inputs.machine)
                             : !backend.is_cpu() || !inputs.is_for_gpus();
}

// ROCm only where all GPUs that were named, or else all of this machine, are AMD's.
bool prefers_rocm(Os os, const Inputs& inputs) {
  const auto all_amd = [](const Archs& archs) {
    return !archs.empty() && std::ranges::all_of(archs, &Arch::is_amd);
  };
  if (inputs.request.arch) return all_amd(requested_archs(*inputs.request.arch, inputs.machine));
  for (const Layer& layer : inputs.config.layers | std::views::reverse)
    if (layer.when.patterns.empty() && layer.keys["cuda"].is_null() != layer.keys["rocm"].is_null())
      return layer.keys["cuda"].is_null();
  return all_amd(inputs.machine.default_gpus(os).archs());
}

std::vector<PythonVersion> python_candidates(const Cell& cell, const Inputs& inputs) {
  if (cell.is_library() || !cell.python().series.empty()) return {cell.python()};
  std::set<PythonVersion> known;
  for (const TorchFacts& torch : compatibility().torch)
    for (const PythonVersion& python : torch.pythons)
      if (!python.free_threaded) known.insert(python);
  std::vector<PythonVersion> candidates(known.rbegin(), known.rend());
  if (const std::optional<environment::Python> active = inputs.machine.active_python()) {
    std::ranges::stable_sort(candidates, {}, [&](const PythonVersion& python) {
      return std::abs(python.series.minor() - active->version.series.minor());
    });
    candidates.insert(candidates.begin(), active->version);
  }
  return candidates;
}

Strings torch_candidates(const Point& point, bool rocm) {
  const Cell& cell = point.cell;
  // AMD builds one release of a series for Windows, and seldom the newest.
  const bool any_release =
      point.any_release && cell.target.os == Os::windows && (rocm || cell.backend.is_rocm());
  if (cell.is_library() || (!cell.torch().empty() && !any_release)) return {cell.torch().to_string()};
  Strings candidates;
  for (const TorchFacts& torch : compatibility().torch)
    if (cell.torch().empty() || torch.series == cell.torch().series())
      for (const Version& release : torch.releases)
        candidates.insert(candidates.begin(), release.to_string());
  return candidates.empty() ? Strings{cell.torch().to_string()} : candidates;
}

// The backend of the default index first, then from the newest down.
std::vector<Backend> backend_candidates(const Cell& cell, bool rocm) {
  const Version torch = cell.torch().release();
  std::vector<Backend> candidates = offered_backends(torch, cell.target);
  append(candidates, unconfirmed_backends(torch, cell.target));
  for (const TorchFacts& other : cell.is_library() ? compatibility().torch : std::vector<TorchFacts>{})
    append(candidates, other.backends);
  std::erase_if(candidates,
                [&](const Backend& backend) { return backend.is_cpu() || backend.is_rocm() != rocm; });
  const TorchFacts* facts = compatibility().find_torch(torch);
  const Backend usual = (facts != nullptr ? *facts : compatibility().torch.back()).pypi;
  std::ranges::sort(candidates, std::greater{},
                    [&](const Backend& backend) { return std::pair(backend == usual, backend); });
  return candidates;
}

// Any driver of a CUDA major version runs all of that version.
bool driver_runs(const Cell& cell, const Machine& machine) {
  if (!cell.backend.is_cuda()) return true;
  const Version driver = machine.default_gpus(cell.target.os).nvidia_driver;
  const CudaFacts* first = compatibility().find_cuda({cell.backend.version.major(), 0});
  if (driver.empty() || first == nullptr) return true;
  return driver.major() >=
         (cell.target.os == Os::windows ? first->windows_driver : first->linux_driver).major();
}

enum class Fit { none, partly, wholly };

Fit fit_of(const Cell& cell, const Point& point, const Inputs& inputs) {
  if (point.excludable && exclusion_of(cell, inputs.config) != nullptr) return Fit::none;
  const Resolved resolved = resolve(cell, inputs);
  if (!resolved.problem.empty()) return Fit::none;
  return resolved.whole && (point.has_backend || driver_runs(cell, inputs.machine)) ? Fit::wholly
                                                                                    : Fit::partly;
}

// The active environment's own torch, unless the given axes speak against it.
std::optional<Cell> active_cell(const Point& point, const Inputs& inputs) {
  if (point.cell.is_library() || !point.cell.torch().empty() || !point.cell.base_python().empty()) return {};
  const std::optional<environment::Python> active = inputs.machine.active_python();
  if (!active || !active->torch) return {};
  const Cell cell = in_environment(point.cell, *active, inputs.machine);
  if (!point.cell.python().series.empty() && point.cell.python() != cell.python()) return {};
  if (point.has_backend && point.cell.backend != cell.backend) return {};
  if (!point.has_backend && !may_choose_backend(cell.backend, inputs)) return {};
  return fit_of(cell, point, inputs) == Fit::none ? std::nullopt : std::optional(cell);
}

std::vector<Cell> candidates_with(const PythonVersion& python, const Point& point, const Inputs& inputs) {
  std::vector<Cell> cells;
  Cell cell = point.cell;
  if (!cell.is_library()) cell.wheel().python = python;
  const bool rocm = !point.has_backend && prefers_rocm(cell.target.os, inputs);
  for (const std::string& torch : torch_candidates(point, rocm)) {
    if (!cell.is_library()) cell.wheel().torch = TorchVersion(torch);
    const std::vector<Backend> unconfirmed = unconfirmed_backends(Version::leading(torch), cell.target);
    for (const Backend& backend :
         point.has_backend ? std::vector{point.cell.backend} : backend_candidates(cell, rocm)) {
      if (point.cell.torch().empty() && std::ranges::count(unconfirmed, backend) > 0) continue;
      cell.backend = backend;
      cell.backend = full_backend(cell);
      cells.push_back(cell);
    }
  }
  // A torch with no ROCm build at all is dropped under the name of a recent one.
  if (cells.empty()) {
    cell.backend = compatibility().amd_windows.back().backend;
    cells.push_back(cell);
  }
  return cells;
}

}  // namespace

const Selector* exclusion_of(const Cell& cell, const Config& config) {
  const auto found =
      std::ranges::find_if(config.exclude, [&](const Selector& entry) { return entry.matches(cell); });
  return found == config.exclude.end() ? nullptr : &*found;
}

Cell complete(const Point& point, const Inputs& inputs) {
  if (!point.cell.interpreter().empty()) return point.cell;
  if (std::optional<Cell> active = active_cell(point, inputs)) return *active;
  const std::vector<PythonVersion> pythons = python_candidates(point.cell, inputs);
  // The Python is never traded for a better fit of the GPUs.
  for (const PythonVersion& python : pythons) {
    const std::vector<Cell> cells = candidates_with(python, point, inputs);
    if (cells.size() == 1 && pythons.size() == 1) break;
    std::optional<Cell> partly;
    for (const Cell& cell : cells) {
      const Fit fit = fit_of(cell, point, inputs);
      if (fit == Fit::wholly) return cell;
      if (fit == Fit::partly && !partly) partly = cell;
    }
    if (partly) return *partly;
  }
  // A cell whose torch exists is preferred, so that it is dropped for the true reason.
  for (const PythonVersion& python : pythons)
    for (const Cell& cell : candidates_with(python, point, inputs))
      if (why_unavailable(cell).empty()) return cell;
  return candidates_with(pythons.front(), point, inputs).front();
}

}  // namespace gpuwheel::plan
