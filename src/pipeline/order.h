// The order of a run's projects and cells, and which cells wait for which.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/cell.h"
#include "pipeline/cell_queue.h"

namespace gpuwheel::pipeline {

// For each project's name, the projects of the run whose wheels its build needs.
using Needs = std::map<std::string, Strings>;

// `names` with each project after those that it needs, and otherwise in the given order. Throws a usage error
// for a cycle.
Strings in_build_order(const Strings& names, const Needs& needs);

// `cells` must be in the order of their projects. A cell needs the cells of the same id.
std::vector<QueuedCell> queued_cells(const std::vector<Cell>& cells, const Needs& needs);

}  // namespace gpuwheel::pipeline
