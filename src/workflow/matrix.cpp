#include "workflow/matrix.h"

#include <set>

#include "base/error.h"
#include "io/knowledge.h"
#include "plan/expand.h"
#include "plan/presets.h"
#include "toolchain/facts.h"

namespace gpuwheel::workflow {
namespace {

bool can_get_toolkit(const Cell& cell) {
  if (cell.backend.is_rocm()) return toolchain::can_install_rocm(cell.backend, cell.target.os);
  return cell.backend.is_cpu() ||
         toolchain::is_since(cell.backend.version, toolchain::toolchain_facts()["cuda"]["archives"]["since"]);
}

// GitHub's own runners have no GPU toolkit, and one build that fails stops the whole release.
void warn_of_missing_toolkits(Matrix& matrix) {
  std::set<std::pair<Os, Backend>> missing;
  for (const plan::PlannedCell& planned : matrix.plan.cells)
    if (is_hosted_runner(matrix.ci.runner_for(planned.cell.target)) && !can_get_toolkit(planned.cell))
      missing.emplace(planned.cell.target.os, planned.cell.backend);
  for (const auto& [os, backend] : missing)
    matrix.plan.notes.push_back(
        {backend.is_rocm() ? FindingId("rocm-not-found") : FindingId("cuda-not-found"), Severity::warning,
         fmt::format("the {} jobs will fail on {}, and then nothing is published: that runner has no such "
                     "toolkit, and gpuwheel cannot install this version",
                     backend.to_string(), matrix.ci.runners.at(os).front()),
         fmt::format(
             R"(name a runner that has it, as in runners = {{ {} = ["self-hosted", "gpu"] }} in [ci]; )"
             "or take a newer backend, or exclude these cells",
             to_string(os))});
}

void add_farm_defaults(plan::CiSettings& ci) {
  const Value& defaults = ci_data()["farm"];
  if (ci.schedule.empty()) ci.schedule = defaults["schedule"].text();
  const Value& cells = defaults[ci.publish.starts_with("github:") ? "cells-per-github-run" : "cells-per-run"];
  if (ci.cells_per_run == 0) ci.cells_per_run = static_cast<int>(cells.integer());
}

}  // namespace

bool is_hosted_runner(const Strings& labels) {
  return labels.size() == 1 && (labels[0].starts_with("ubuntu-") || labels[0].starts_with("windows-"));
}

const Value& ci_data() {
  static const Value data = load_data("ci");
  return data;
}

Matrix matrix_of(const plan::Project& project, const plan::Config& config) {
  Matrix matrix{{}, project, config.ci, config.reader.file(), "", !config.projects.empty()};
  for (const Os os : {Os::linux, Os::windows})
    matrix.ci.runners.emplace(os, ci_data()["runners"][to_string(os)].strings());
  if (matrix.ci.arm_runner.empty()) matrix.ci.arm_runner = ci_data()["runners"]["linux-aarch64"].strings();
  if (matrix.is_farm) {
    add_farm_defaults(matrix.ci);
    return matrix;
  }
  matrix.plan = plan::expand({project, config, {}, plan::neutral_machine()});
  const plan::Preset* preset = config.is_library ? nullptr : plan::find_preset(project.name);
  if (matrix.ci.shards == 0 && preset != nullptr) matrix.ci.shards = preset->shards;
  warn_of_missing_toolkits(matrix);
  return matrix;
}

Matrix read_matrix(const Path& folder) {
  const plan::Project project = plan::read_project(folder);
  const plan::Config config = plan::find_config(folder);
  if (!project.is_python && !project.has_cmake && config.reader.file().empty())
    throw Error::usage(fmt::format("`{}` holds no project", folder),
                       "it has no setup.py, pyproject.toml, CMakeLists.txt or gpuwheel.toml",
                       "name the project's folder");
  return matrix_of(project, config);
}

}  // namespace gpuwheel::workflow
