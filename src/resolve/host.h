// The machine that gpuwheel runs on.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "environment/managed.h"
#include "resolve/recipe.h"
#include "toolchain/gpus.h"

namespace gpuwheel::resolve {

// Asks each question of the machine once, however many cells need the answer. Safe from several threads.
class Host {
 public:
  static bool can_build(const Cell& cell);
  // Such a cell is handed to gpuwheel.exe, which makes its recipe.
  static bool builds_under_wine(const plan::PlannedCell& planned);

  const toolchain::MachineGpus& gpus();
  // The Python of the environment that the user named for the cell; nothing where gpuwheel makes one.
  std::optional<environment::Python> given_python(const Cell& cell);

  // The given Python, or that of gpuwheel's own environment, which is made if need be. Throws unless its
  // torch is the cell's.
  environment::Python prepare_python(const Cell& cell, const environment::TorchSource& source,
                                     const environment::Runner& run);

  // Chooses the tools. `variables` are those that the cell's build starts from.
  Recipe recipe(const plan::PlannedCell& planned, std::optional<environment::Python> python,
                Variables variables);
  // The same for a request that has been adjusted since request_for().
  Recipe recipe(const plan::PlannedCell& planned, std::optional<environment::Python> python,
                toolchain::Request request);

  // Installs the recipe's toolkit if the machine lacks it, and sets the variables that its tools need.
  // Throws the error of a recipe in which nothing fits.
  toolchain::Toolchain activate(const Recipe& recipe);

 private:
  std::shared_ptr<const toolchain::Machine> survey(const toolchain::Request& request);

  std::once_flag gpus_found_;
  toolchain::MachineGpus gpus_;
  std::mutex mutex_;
  std::map<Path, environment::Python> given_pythons_;
  std::map<std::string, environment::Python> managed_pythons_;
  std::map<std::string, std::shared_ptr<const toolchain::Machine>> surveys_;
};

}  // namespace gpuwheel::resolve
