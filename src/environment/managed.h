// The environments that gpuwheel makes: one per Python, torch and backend, shared by all projects.
#pragma once

#include <functional>
#include <string>

#include "environment/python.h"
#include "model/cell.h"
#include "platform/process.h"

namespace gpuwheel::environment {

// Runs a long command where the user can follow it, and throws `failure` with its last words if it fails.
using Runner =
    std::function<void(const std::string& activity, const Command& command, const std::string& failure)>;

struct TorchSource {
  std::string place;  // a URL or a folder, in which `{backend}` may stand; empty to choose one
  bool flat = false;  // a list of files, not an index; where this is false, it is found out
};

// With its place filled in, which is then empty only for uv's default index.
TorchSource locate_torch(const Cell& cell, TorchSource configured);

// The cell's own interpreter if it has one, else a made one. Once made, it needs no network.
// Throws unless its torch is the cell's.
Python prepare_python(const Cell& cell, const TorchSource& configured, const Runner& run);

// An embedded Python on Windows has no headers and no import library. This puts those of another Python of
// its version where the compiler looks.
void borrow_development_files(const Python& python, Variables& variables, const Runner& run);

}  // namespace gpuwheel::environment
