// All that decides an object and is known before the compiler runs. The headers are in inputs.h.
#pragma once

#include "compile/invocation.h"
#include "compile/programs.h"
#include "engine/key.h"

namespace gpuwheel::compile {

// The labels of the fields that hold the digests of the source, the arguments and the compiler.
constexpr std::string_view source_field = "the source";
constexpr std::string_view arguments_field = "the arguments";
constexpr std::string_view compiler_field = "the compiler";

struct Key {
  engine::Key action;
  // The invocation's folders, and then those in which the compilers are installed. Inputs are recorded
  // relative to these.
  Strings folders;
  // For each folder, how the compiler would write its path into an object.
  Strings spellings;

  std::string digest() const { return action.digest(); }
};

// Throws Uncacheable.
Key make_key(const Invocation& invocation, bool is_slim, Programs& programs);

// Compiles under one such key would probably give the same object, so the later ones wait for the first. The
// key only saves work: whether an object fits is decided as for any other entry.
std::string key_in_flight(const Invocation& invocation, const Key& key, const Path& cache);

// The variables with which the programs behind the compiler's driver run.
Variables variables_behind_driver(const Invocation& invocation);
// The folder above the program's own, such as a CUDA toolkit's. Empty for the system's folders.
std::string install_folder_of(const Path& program);

// The first of `folders` that holds Python.h; empty when there is none.
std::string python_folder(const Strings& folders);
// The indices of all of `folders` that name that folder. On Windows, setuptools names it
// both as `include` and as `Include`.
std::set<int> python_folder_indices(const Strings& folders);
// Whether a name below that folder is Python's own. pip puts the headers of packages into other subfolders.
bool is_pythons_own(std::string_view name);

}  // namespace gpuwheel::compile
