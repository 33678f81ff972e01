// The environments that gpuwheel makes: one per Python, torch and backend, shared by all projects.
#pragma once

#include <functional>
#include <string>

#include "environment/python.h"
#include "environment/torch_source.h"
#include "model/cell.h"
#include "platform/process.h"

namespace gpuwheel::environment {

// Runs a long command where the user can follow it, and throws `failure` with its last words if it fails.
using Runner =
    std::function<void(const std::string& activity, const Command& command, const std::string& failure)>;

// Throws unless the torch of the environment that the user named is the cell's.
void confirm_given_python(const Python& python, const Cell& cell);

// Makes the cell's environment if there is none. Once made, the environment needs the network only for the
// kernels of further AMD GPUs. Throws unless its torch is the cell's.
Python managed_python(const Cell& cell, const TorchSource& configured, const Runner& run);

// An embedded Python on Windows has no headers and no import library. This puts the files of another Python
// of the same version where the compiler looks.
void borrow_development_files(const Python& python, Variables& variables, const Runner& run);

}  // namespace gpuwheel::environment
