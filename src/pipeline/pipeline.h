// `gpuwheel build`: every cell of every project, from source to a checked artefact.
//
// This folder decides when things happen, and steps/ does them. The projects are put in the order of their
// build requirements (order.h). A few worker threads (workers.h) then take the stages of the cells from a
// queue (cell_queue.h), and cell_build.h lists the steps of each stage. All compiles of all cells go through
// one compile::Session, and so share one memory budget.
//
// What always holds:
// - A failed cell stops only the cells that need its wheel.
// - A cell's files in gpuwheel's home change only under the cell's lock, so two runs take turns at each cell.
// - The output folder never holds a file that did not pass the gate, nor the earlier file of a failed cell.
#pragma once

#include "compile/options.h"
#include "pipeline/results.h"
#include "plan/plan.h"

namespace gpuwheel::pipeline {

struct Options {
  Strings sources;  // none: the working folder, or the [[project]] tables of its configuration
  plan::Options plan;
  Path out = "dist";
  compile::Options compile;
  bool force = false;
  bool install = false;
};

// Throws a usage error for bad input, before anything is installed or compiled.
Results build_all(const Options& options);

// gpuwheel.exe's side of a Windows build on Linux; see handover.h.
Value build_handed_over(const Path& file);

}  // namespace gpuwheel::pipeline
