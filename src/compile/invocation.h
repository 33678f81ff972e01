// What a compiler's command line means.
#pragma once

#include <string>

#include "compile/path_map.h"
#include "platform/variables.h"

namespace gpuwheel::compile {

// Thrown by whatever finds that a compile's inputs or outputs cannot be known. It is then simply compiled.
struct Uncacheable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// `gnu` is GCC and Clang; `hip` is hipcc, and Clang when it compiles for a GPU; `msvc` is cl and clang-cl.
enum class Family { other, gnu, hip, nvcc, msvc };

Family family_of(const Path& compiler);

struct Depfile {
  std::string path;  // empty when none is wanted
  Strings targets;   // as they are to be written
  bool phony = false;
};

struct Invocation {
  Family family = Family::other;
  Strings argv;   // as given, without the options for threads
  Strings plain;  // the same, without those for a depfile either
  Variables variables;
  bool compiles = false;  // has -c
  unsigned threads = 1;
  std::string source;
  std::string object;
  Depfile depfile;
  bool shows_includes = false;
  std::string host_compiler;  // of nvcc, as it was named

  // What decides the object, with response files and the variables that hold flags expanded. A folder
  // stands as `$N`, its index in `folders`, so that the key does not change when it moves.
  Strings flags;
  Strings folders;              // [0] is the source's, and the rest are searched for headers
  Strings forced;               // -include
  Strings definitions;          // -D
  bool embeds_paths = false;    // debug information, or relocatable or intermediate code
  bool embeds_types = false;    // more than line numbers: it can tell of what the code never uses
  std::string why_uncacheable;  // empty when nothing in the command stands in the cache's way
  PathMap path_map;             // not filled by read_invocation()

  // Whose rules its words and files follow.
  Os os() const { return variables.os(); }
  bool is_for_windows() const { return os() == Os::windows; }
  bool is_for_gpu() const { return family == Family::nvcc || family == Family::hip; }
  bool keeps_real_paths() const { return embeds_paths && !path_map.covers_debug_information; }
  // With debug information the cache has no use for them, and some options put their names into the object.
  bool keeps_intermediate_files() const { return family == Family::nvcc && !embeds_types; }
};

// Reads response files, and looks whether other arguments name files.
Invocation read_invocation(const Strings& argv, const Variables& variables);

}  // namespace gpuwheel::compile
