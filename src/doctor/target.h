// What the checks look at: one cell on this machine, or a bare toolchain where no wheel is in question.
#pragma once

#include <optional>
#include <vector>

#include "environment/python.h"
#include "plan/plan.h"
#include "toolchain/toolchain.h"

namespace gpuwheel::doctor {

struct Target {
  Cell cell;  // a bare one has only its system, backend and architectures
  plan::Settings settings;
  std::optional<environment::Python> python;  // nothing where gpuwheel would make the environment
  toolchain::Request request;

  bool is_bare() const { return cell.torch().empty() && !cell.is_library(); }
  std::string title() const { return is_bare() ? cell.backend.to_string() : cell.id(); }
};

// `variables` are those that a build starts from.
Target make_target(const plan::PlannedCell& planned, std::optional<environment::Python> python,
                   Variables variables);

struct Targets {
  std::vector<Target> list;
  Findings findings;
};

// The plan's cells for this system. A checkout of PyTorch itself, and a backend that no torch wheel has,
// get bare targets. Throws a usage error.
Targets find_targets(const Path& folder, const plan::Options& options);

}  // namespace gpuwheel::doctor
