#include "plan/checks.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "io/knowledge.h"
#include "plan/archs.h"
#include "plan/availability.h"
#include "plan/defaults.h"
#include "plan/label.h"

namespace gpuwheel::plan {
namespace {

// In steps of one minor version.
int distance_between(const Version& a, const Version& b) {
  return std::abs((a.major() - b.major()) * 10 + a.minor() - b.minor());
}

// Cells that differ from `cell` on one axis, each with how far away it is.
std::vector<std::pair<int, Cell>> neighbours_on(Axis axis, const Cell& cell) {
  std::vector<std::pair<int, Cell>> cells;
  const auto add = [&](const std::string& value, int distance) {
    cells.emplace_back(distance, cell);
    set_value(cells.back().second, axis, value);
  };
  if (axis == Axis::os) add(cell.target.os == Os::linux ? "windows" : "linux", 0);
  for (const AmdWindowsFacts& build : compatibility().amd_windows)
    if (axis == Axis::torch && is_windows_rocm(cell) && build.backend == cell.backend)
      for (const Version& torch : build.torch)
        add(torch.to_string(), distance_between(torch, cell.torch().release()));
  for (const TorchFacts& torch : compatibility().torch | std::views::reverse) {
    if (axis == Axis::torch && !torch.releases.empty())
      add(torch.releases.back().to_string(), distance_between(torch.series, cell.torch().release()));
    for (const PythonVersion& python : axis == Axis::python ? torch.pythons : std::vector<PythonVersion>{})
      add(python.to_string(),
          distance_between(python.series, cell.python().series) + (python.free_threaded ? 1 : 0));
    for (const Backend& backend :
         axis == Axis::backend ? offered_backends(torch.series, cell.target) : std::vector<Backend>{})
      if (!backend.is_cpu() && (backend.kind == cell.backend.kind || cell.backend.is_cpu()))
        add(backend.to_string(), distance_between(backend.version, cell.backend.version));
  }
  std::ranges::stable_sort(cells, {}, &std::pair<int, Cell>::first);
  return cells;
}

bool can_be_built(const Cell& cell, const Inputs& inputs) {
  return exclusion_of(cell, inputs.config) == nullptr && resolve(cell, inputs).problem.empty();
}

Strings nearest_cells(Cell cell, const Inputs& inputs) {
  if (!cell.is_library()) cell.wheel().interpreter.clear();
  Strings ids;
  for (const Axis axis : {Axis::backend, Axis::torch, Axis::python, Axis::os}) {
    if (cell.is_library() && (axis == Axis::torch || axis == Axis::python)) continue;
    const std::size_t limit = ids.size() + 2;
    for (const auto& [distance, other] : neighbours_on(axis, cell))
      if (ids.size() < limit && !includes(ids, other.id()) && can_be_built(other, inputs))
        ids.push_back(other.id());
  }
  // Where one change is not enough, keep what can be kept.
  for (const bool keep_backend : {false, true}) {
    if (!ids.empty() || cell.is_library()) break;
    const Cell open{.target = cell.target,
                    .backend = cell.backend,
                    .kind = WheelCell{.torch = keep_backend ? TorchVersion() : cell.torch()}};
    if (const Cell other = complete({open, keep_backend}, inputs); can_be_built(other, inputs))
      ids.push_back(other.id());
  }
  return ids;
}

// Throws unless a point for which `chosen` holds is a cell.
template <typename Test>
void need_a_cell(const std::string& option, const std::vector<Resolved>& points, const Inputs& inputs,
                 const Test& chosen) {
  const Resolved* first = nullptr;
  for (const Resolved& point : points) {
    if (!chosen(point.planned.cell)) continue;
    if (point.problem.empty()) return;
    if (first == nullptr) first = &point;
  }
  const std::string subject = fmt::format("`{}` leaves no cell", option);
  if (first != nullptr) {
    const Strings ids = nearest_cells(first->planned.cell, inputs);
    throw Error::usage(subject, fmt::format("{}: {}", first->planned.cell.id(), first->problem),
                       ids.empty() ? "" : "the nearest that can be built: " + join(ids, ", "))
        .with_id(first->problem_id);
  }
  Strings ids;
  for (const Resolved& point : points)
    if (point.problem.empty()) ids.push_back(point.planned.cell.id());
  Strings closest;
  for (; !ids.empty() && closest.size() < 5; std::erase(ids, closest.back()))
    closest.push_back(nearest(option, ids));
  throw Error::usage(subject, "", closest.empty() ? "" : "the nearest cells: " + join(closest, ", "))
      .with_id("no-cells");
}

void check_arch_option(const std::vector<Resolved>& points, const Inputs& inputs) {
  if (std::ranges::all_of(points, [](const Resolved& point) { return point.planned.cell.backend.is_cpu(); }))
    throw Error::usage("no cell builds what --arch names", "every cell is for the CPU",
                       "leave out --arch, or name a GPU backend");
  need_a_cell("--arch " + inputs.request.arch->list, points, inputs, [&](const Cell& cell) {
    return names_gpu_for(cell.backend, *inputs.request.arch, inputs.machine);
  });
}

// `native` may show the other vendor's GPU too, such as the one inside the processor.
void check_vendors(const std::vector<Resolved>& points, const Inputs& inputs) {
  const ArchRequest& list = *inputs.request.arch;
  const Archs own = contains(lower(list.list), "native") ? inputs.machine.gpus().archs() : Archs{};
  for (const Arch& arch : requested_archs(list, inputs.machine)) {
    const auto is_of_vendor = [&](const Arch& other) { return other.is_amd() == arch.is_amd(); };
    const auto has_vendor = [&](const Resolved& point) {
      return point.problem.empty() && std::ranges::any_of(point.planned.cell.archs, is_of_vendor);
    };
    if (std::ranges::any_of(own, is_of_vendor) || std::ranges::any_of(points, has_vendor)) continue;
    throw Error::usage(fmt::format("no cell builds {}", arch.to_string()),
                       fmt::format("there is no {} cell", arch.is_amd() ? "ROCm" : "CUDA"),
                       "add such a backend with --backend, or take the architecture out of --arch");
  }
}

std::string file_name_of(const PlannedCell& planned) {
  if (planned.library) return planned.library->archive;
  const std::string label = preview_label(planned.settings.label, planned.cell);
  return fmt::format("*{}{}-{}-*-{}.whl", label.empty() ? "" : "+", label, planned.cell.python().tag(),
                     planned.cell.target.to_string());
}

std::string telling_field(const Cell& a, const Cell& b) {
  if (a.target.system() != b.target.system()) return "{os}";
  if (a.backend != b.backend) return "{backend}";
  return a.is_library() ? "{config_lower}" : "{torch}";
}

}  // namespace

void check_options(const std::vector<Resolved>& points, const Inputs& inputs) {
  const Request& request = inputs.request;
  if (request.arch &&
      std::ranges::count(points, FindingId("arch-unsupported-by-toolkit"), &Resolved::problem_id) > 0)
    check_arch_option(points, inputs);
  for (const Axis axis : {Axis::backend, Axis::torch, Axis::python, Axis::os, Axis::cpu})
    for (const std::string& value : request.axes.contains(axis) ? request.axes.at(axis) : Strings{})
      need_a_cell(fmt::format("--{} {}", to_string(axis), value), points, inputs,
                  [&](const Cell& cell) { return value_matches(axis, value, cell); });
  for (const environment::Python& python : request.interpreters)
    need_a_cell(fmt::format("--python {}", python.executable), points, inputs,
                [&](const Cell& cell) { return cell.python() == python.version; });
  if (request.arch) check_arch_option(points, inputs);
  for (const std::string& glob : request.only)
    need_a_cell("--only " + glob, points, inputs, [&](const Cell& cell) { return matches_only(glob, cell); });
}

void check_archs(const std::vector<Resolved>& points, const Inputs& inputs) {
  std::set<std::string> built;
  for (const Resolved& point : points)
    for (const Arch& arch : point.demanded)
      if (std::ranges::count(point.left_out, arch, &LeftOut::arch) == 0) built.insert(arch.to_string());
  for (const Resolved& point : points)
    for (const auto& [arch, why] : point.left_out)
      if (!built.contains(arch.to_string()))
        throw Error::usage(fmt::format("no cell builds {}", arch.to_string()), why.message,
                           fmt::format("take it out of the list{}{}", why.hint.empty() ? "" : "; ", why.hint))
            .with_id(why.id);
  if (inputs.request.arch) check_vendors(points, inputs);
}

void check_file_names(const std::vector<PlannedCell>& cells) {
  std::map<std::string, const Cell*> writers;
  for (const PlannedCell& planned : cells) {
    const std::string name = file_name_of(planned);
    // Windows and pip both ignore case.
    const auto [first, is_new] = writers.emplace(lower(name), &planned.cell);
    if (is_new) continue;
    throw Error::usage(
        fmt::format("two cells would write one file, `{}`", name),
        fmt::format("{} and {} get the same name", first->second->id(), planned.cell.id()),
        fmt::format("put `{}` into `{}`, or leave one of them out",
                    telling_field(*first->second, planned.cell), planned.library ? "archive" : "label"));
  }
}

}  // namespace gpuwheel::plan
