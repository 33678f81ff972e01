// Where the time of a run's compiles went.
#pragma once

#include "compile/events.h"

namespace gpuwheel::compile {

// The compiles of one cell.
struct CellEvents {
  std::string name;
  Events events;
};

// The counts, and the slowest and the largest files. Empty when nothing went through the launcher.
std::string summarise(const std::vector<CellEvents>& cells);
// In Chrome's trace event format, which Perfetto opens: a process for each cell, and a row for each slot.
Value trace_of(const std::vector<CellEvents>& cells);

}  // namespace gpuwheel::compile
