// This folder stands between a build and its compilers: nvcc, hipcc, GCC, Clang and cl. It turns a compiler's
// command into an action for src/engine, which stores results and shares out the memory.
//
//   session.h                      the run's side: puts the launcher in place, and gathers the events
//   launcher.h, task.h             the launcher's side: one process for each compile
//   invocation.h, probe.h          what a command line means, and what a compiler runs and searches
//   key.h, programs.h, inputs.h    all that decides an object
//   cached_compile.h, cache.h      finding and storing an object
//   path_map.h, embedded_paths.h   the paths inside an object
//   stages.h, staged_compile.h     a compile as its single commands, which stage_cache.h keeps apart
//   slim_pass.h, slim_audit.h      the cut of the preprocessed text between them, and its check
//   command_fixes.h                the fixes of one command
//
// Invariants:
//  - A reused object is the one that the compiler would make now, its paths included. Code that meets an
//    input which it cannot know throws Uncacheable, and the source is then simply compiled.
//  - The launcher works wherever the compiler does. Trouble with the cache or the coordinator fails no
//    compile.
//  - The build tool gets the compiler's status, messages and depfile, from a hit as from a compile.
//
// A new compiler gets a Family and its options in invocation.cpp, the programs and folders behind its driver
// in probe.cpp, the way to list its headers in compiler_run.cpp, and its stages in stages.cpp.
#pragma once

#include "base/text.h"

namespace gpuwheel::compile {

// `gpuwheel launch`: one compile, under the memory budget and through the cache. Returns its status.
int launch(const Strings& argv);

}  // namespace gpuwheel::compile
