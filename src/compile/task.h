// One compile from start to end: look in the cache, wait for an equal compile in flight, compile, store.
#pragma once

#include "compile/events.h"
#include "compile/invocation.h"
#include "compile/options.h"
#include "engine/run_link.h"
#include "platform/process.h"

namespace gpuwheel::compile {

struct Task {
  Invocation invocation;
  Options options;
  std::string name;                // of the source, for people
  engine::RunLink* run = nullptr;  // null outside a run
};

struct TaskResult {
  Captured output;  // the compiler's status and messages, new or replayed
  Event event;
  Strings files_read{};  // the source and its headers; none when the cache was not used
  // Those files, and the places where a new file would have hidden one of them; a folder ends in `/`. None
  // when the compile was not cached.
  Strings watched{};
};

// Writes the object and the depfile, and prints nothing. No trouble with the cache fails a compile.
TaskResult perform(const Task& task);

}  // namespace gpuwheel::compile
