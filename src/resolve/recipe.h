// From a planned cell to the tools that build it on this machine.
//
// A Recipe is the one answer to "how would this cell be built here?". `doctor` prints recipes, `build` and
// `run` follow them, and so the three cannot disagree. Making a recipe only reads the machine. Nothing is
// installed before Host::activate().
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "environment/python.h"
#include "plan/plan.h"
#include "toolchain/choice.h"

namespace gpuwheel::resolve {

struct Recipe {
  Cell cell;  // a bare recipe's cell has only its target, backend and architectures
  plan::Settings settings{};
  std::optional<plan::Library> library{};
  // Runs the build, and has the headers of Python and torch. Nothing for a library, and while gpuwheel has
  // not yet made the cell's environment.
  std::optional<environment::Python> python{};
  toolchain::Request request{};                         // what the cell needs of a toolchain
  std::shared_ptr<const toolchain::Machine> machine{};  // what is installed, as the cell's variables show it
  toolchain::Choice choice{};                           // what fits, or an error among its findings

  // A toolchain with no wheel or library in question, as for a checkout of PyTorch itself.
  bool is_bare() const { return cell.torch().empty() && !cell.is_library(); }
  std::string title() const { return is_bare() ? cell.backend.to_string() : cell.id(); }
};

// What the cell needs of a toolchain. `variables` are those that its build starts from.
toolchain::Request request_for(const plan::PlannedCell& planned,
                               const std::optional<environment::Python>& python, Variables variables);

}  // namespace gpuwheel::resolve
