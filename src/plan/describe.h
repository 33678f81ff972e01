// A plan for people and for scripts.
#pragma once

#include <string>

#include "base/value.h"
#include "plan/projects.h"

namespace gpuwheel::plan {

// Without the notes. `verbose` adds each cell's variables and, among several projects, the dropped cells.
std::string to_text(const std::vector<ProjectPlan>& projects, bool verbose);
Value to_value(const std::vector<Dropped>& dropped);
Value to_value(const std::vector<ProjectPlan>& projects);

}  // namespace gpuwheel::plan
