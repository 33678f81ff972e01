#include "resolve/recipe.h"

namespace gpuwheel::resolve {

toolchain::Request request_for(const plan::PlannedCell& planned,
                               const std::optional<environment::Python>& python, Variables variables) {
  // Before the choice, so that CXX or CUDA_HOME in `env` is weighed like an inherited one.
  plan::apply_env(planned.settings, variables);
  toolchain::Request request{.backend = planned.cell.backend,
                             .archs = planned.cell.archs,
                             .torch_version = planned.cell.torch().to_string(),
                             .variables = std::move(variables),
                             .allow_unsupported_compiler = planned.settings.allow_unsupported_compiler,
                             .glibc = planned.cell.target.glibc};
  if (python) {
    request.python_prefix = python->prefix;
    request.import_path = python->import_path;
  }
  return request;
}

}  // namespace gpuwheel::resolve
