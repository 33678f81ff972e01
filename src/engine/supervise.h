// Runs a command as a client's job: when the coordinator allows, and again after a stop or a lack of memory.
#pragma once

#include "engine/client.h"
#include "platform/process.h"

namespace gpuwheel::engine {

// The try of a command that ran to its end.
struct Execution {
  Captured output;
  Usage usage{};
  unsigned threads = 1;
  int restarts = 0;
  std::int64_t began = 0;  // nanoseconds since 1970; a file that is older did not change under the command
  Seconds time{};
};

struct Supervised {
  // Called before each try, with the number of threads that the try may use.
  std::function<Command(unsigned threads)> command;
  // Such a failure is tried once more, with the machine to itself.
  std::function<bool(const Captured&)> ran_out_of_memory;
  // The command's temporary folder, which is emptied before each try.
  Path scratch;
};

// The client must have a job. It still has the job afterwards, so more commands can run in the same turn.
Execution supervise(Client& client, const Supervised& work);

}  // namespace gpuwheel::engine
