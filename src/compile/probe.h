// What a compiler driver says that it runs, and where it looks for headers.
#pragma once

#include "compile/invocation.h"
#include "platform/process.h"

namespace gpuwheel::compile {

struct Probe {
  Strings programs;  // behind the driver
  Strings files;     // that the driver or those programs read, such as bitcode and GCC's `specs`
  Strings absent;    // files and folders that would change the compile if they were there
  Strings listed;    // folders in which the driver chooses among the entries, as Clang does a GCC
  Strings folders;   // all that it searches for headers, its own among them
};

// These throw Uncacheable when the answer is not understood.
Probe probe_compiler(const Invocation& invocation, const Path& scratch);

// What `nvcc --dryrun` shows, when nvcc is to keep its files in `scratch`.
struct DryRun {
  Variables variables;
  std::vector<Strings> commands;
};
DryRun nvcc_dry_run(const Invocation& invocation, const Path& scratch);

struct Preprocessing {
  std::string name;  // of the file that `nvcc --keep` leaves
  Command command;   // prints the text
};

// One for the host and one for each virtual architecture.
std::vector<Preprocessing> preprocessing_passes(const Invocation& invocation, const Path& scratch);

// The compiler that nvcc will run.
std::optional<Path> find_host_compiler(const Invocation& invocation);

}  // namespace gpuwheel::compile
