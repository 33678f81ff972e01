#include "steps/tools.h"

#include "compile/header_alias.h"

namespace gpuwheel::steps {

environment::TorchSource torch_source(const plan::Settings& settings) {
  if (const std::string mirror = variable("GPUWHEEL_TORCH_INDEX"); !mirror.empty()) return {mirror};
  if (!settings.torch_index.empty()) return {settings.torch_index};
  return {settings.torch_links, !settings.torch_links.empty()};
}

environment::Session open_session(const resolve::Recipe& recipe, const toolchain::Toolchain& toolchain,
                                  const WorkFolder& work, Runner& runner) {
  const environment::Python& python = *recipe.python;
  environment::Session session(python, toolchain.variables, runner.for_environment());
  Variables& variables = session.variables();
  // An inherited PYTHONPATH is dropped, since it may hold another torch.
  if (const auto path = recipe.settings.env.find("PYTHONPATH"); path != recipe.settings.env.end())
    variables.set(path->first, path->second);
  environment::borrow_development_files(python, variables, runner.for_environment());
  compile::offer_header_alias(variables, python.torch->folder / "include", work.torch_headers());
  return session;
}

}  // namespace gpuwheel::steps
