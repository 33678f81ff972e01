// What a compiler driver says that it runs, and where it looks for headers.
#pragma once

#include "compile/invocation.h"
#include "platform/process.h"

namespace gpuwheel::compile {

struct Probe {
  Strings tools;    // the programs and bitcode behind the driver
  Strings folders;  // all that it searches, its own among them
};

// These throw Uncacheable when the answer is not understood.
Probe probe_compiler(const Invocation& invocation, const Path& scratch);

struct Preprocessing {
  std::string name;  // of the file that `nvcc --keep` leaves
  Command command;   // prints the text
};

// One for the host and one for each virtual architecture.
std::vector<Preprocessing> preprocessing_passes(const Invocation& invocation, const Path& scratch);

// The compiler that nvcc will run.
std::optional<Path> find_host_compiler(const Invocation& invocation);

}  // namespace gpuwheel::compile
