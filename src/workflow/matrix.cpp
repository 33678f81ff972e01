#include "workflow/matrix.h"

#include "io/knowledge.h"
#include "plan/presets.h"

namespace gpuwheel::workflow {

const Value& ci_data() {
  static const Value data = load_data("ci");
  return data;
}

Matrix matrix_of(const plan::Project& project, const plan::Config& config) {
  const plan::Machine neutral{.systems = {"windows", "linux"},
                              .variables = Variables(Os::linux),
                              .gpus = [] { return toolchain::MachineGpus{}; },
                              .active_python = [] { return std::optional<environment::Python>(); }};
  Matrix matrix{plan::expand({project, config, {}, neutral}), project, config.ci, config.reader.file()};
  for (const Os os : {Os::linux, Os::windows})
    matrix.ci.runners.emplace(os, ci_data()["runners"][to_string(os)].strings());
  const plan::Preset* preset = config.is_library ? nullptr : plan::find_preset(project.name);
  if (matrix.ci.shards == 0 && preset != nullptr) matrix.ci.shards = preset->shards;
  return matrix;
}

Matrix read_matrix(const Path& folder) {
  const plan::Project project = plan::read_project(folder);
  return matrix_of(project, plan::find_config(folder));
}

}  // namespace gpuwheel::workflow
