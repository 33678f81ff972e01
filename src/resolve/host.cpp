#include "resolve/host.h"

#include "platform/system.h"

namespace gpuwheel::resolve {
namespace {

// Cells that share an environment, and variables other than their architectures, see the same machine.
std::string survey_key(const toolchain::Request& request) {
  std::string key = fmt::format("{}|{}|{}", request.python_prefix, static_cast<int>(request.backend.kind),
                                request.glibc.to_string());
  for (const auto& [name, value] : request.variables.entries())
    if (!contains(name, "ARCH") && !name.ends_with("_FLAGS")) key += fmt::format("|{}={}", name, value);
  return key;
}

}  // namespace

bool Host::can_build(const Cell& cell) {
  return cell.target.os == host_os() && cell.target.cpu == host_cpu();
}

bool Host::builds_under_wine(const plan::PlannedCell& planned) {
  return planned.cross && host_os() == Os::linux;
}

const toolchain::MachineGpus& Host::gpus() {
  std::call_once(gpus_found_, [this] { gpus_ = toolchain::find_gpus(); });
  return gpus_;
}

std::optional<environment::Python> Host::given_python(const Cell& cell) {
  const Path& interpreter = cell.interpreter();
  if (interpreter.empty()) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  if (!given_pythons_.contains(interpreter))
    given_pythons_.emplace(interpreter, environment::probe_python(interpreter));
  return given_pythons_.at(interpreter);
}

environment::Python Host::prepare_python(const Cell& cell, const environment::TorchSource& source,
                                         const environment::Runner& run) {
  if (std::optional<environment::Python> given = given_python(cell)) {
    environment::confirm_given_python(*given, cell);
    return *given;
  }
  // AMD's torch gets kernels for each cell's architectures.
  const std::string key = fmt::format("{}|{}|{}|{}", cell.id(), cell.base_python(), source.place,
                                      cell.backend.is_rocm() ? join(to_strings(cell.archs), " ") : "");
  std::unique_lock lock(mutex_);
  if (const auto known = managed_pythons_.find(key); known != managed_pythons_.end()) return known->second;
  lock.unlock();  // making an environment takes minutes, and has a lock of its own
  const environment::Python python = environment::managed_python(cell, source, run);
  lock.lock();
  return managed_pythons_.emplace(key, python).first->second;
}

std::shared_ptr<const toolchain::Machine> Host::survey(const toolchain::Request& request) {
  const std::string key = survey_key(request);
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const toolchain::Machine>& machine = surveys_[key];
  if (!machine) machine = std::make_shared<const toolchain::Machine>(toolchain::survey(request));
  return machine;
}

Recipe Host::recipe(const plan::PlannedCell& planned, std::optional<environment::Python> python,
                    Variables variables) {
  toolchain::Request request = request_for(planned, python, std::move(variables));
  return recipe(planned, std::move(python), std::move(request));
}

Recipe Host::recipe(const plan::PlannedCell& planned, std::optional<environment::Python> python,
                    toolchain::Request request) {
  Recipe recipe{planned.cell, planned.settings, planned.library, std::move(python), std::move(request)};
  recipe.machine = survey(recipe.request);
  recipe.choice = toolchain::choose(*recipe.machine, recipe.request);
  return recipe;
}

toolchain::Toolchain Host::activate(const Recipe& recipe) {
  if (!recipe.choice.must_install) return toolchain::activate_choice(recipe.request, recipe.choice);
  toolchain::install_choice(recipe.request, recipe.choice);
  {
    const std::scoped_lock lock(mutex_);
    surveys_.clear();
  }
  toolchain::Request installed = recipe.request;
  installed.may_install = false;
  return toolchain::activate_choice(installed, toolchain::choose(*survey(installed), installed));
}

}  // namespace gpuwheel::resolve
