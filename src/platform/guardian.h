// Linux only: what closing a job object does on Windows when its owner is killed.
#pragma once

namespace gpuwheel {

// A copy of this process that waits, and ends the process tree of `root` should this process be killed.
//
// The copy keeps the shared locks, so that the next run waits until no child writes to a locked folder any
// more. The copy closes all other files: a pipe or a socket of another thread would never reach its end, and
// Linux refuses to run a program that any process has open for writing.
class Guardian {
 public:
  // The guardian writes a byte to the pipe `ready` once it stands guard. `root` must wait for that byte.
  Guardian(int root, int ready);
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;
  ~Guardian();

  // Guardians that start from now on keep the lock on `descriptor`.
  static void share_lock(int descriptor);
  // Takes a shared lock from the guardians too. Does nothing for any other descriptor.
  static void release_lock(int descriptor) noexcept;

 private:
  int alive_ = -1;  // the pipe whose end tells the guardian that this process is gone
  int id_ = -1;
};

}  // namespace gpuwheel
