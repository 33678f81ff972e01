// wine/ runs gpuwheel.exe on Linux, so that one Linux machine builds the Windows wheels too.
//
//   readiness.h  what this machine lacks for that, found without starting Wine
//   paths.h      a path as the other side spells it
//   parts.h      the Windows programs that gpuwheel.exe cannot get for itself under Wine
//
// Invariants:
// - Wine's prefix lies in gpuwheel's home, and the user's own prefix is never touched.
// - One Wine at a time uses the prefix, and none of its processes outlives it.
// - gpuwheel.exe always has the home C:\gpuwheel, so no path of this machine's home reaches a wheel.
#pragma once

#include <string>

#include "base/value.h"
#include "io/lock.h"
#include "platform/process.h"

namespace gpuwheel::wine {

class Wine {
 public:
  // Waits for the prefix, and makes it if need be. Throws if Wine or gpuwheel.exe is missing.
  Wine();
  Wine(const Wine&) = delete;
  Wine& operator=(const Wine&) = delete;
  ~Wine();

  // What gpuwheel.exe starts with: the user's variables, but none that leads to a tool for Linux.
  Variables& variables() { return variables_; }

  // Returns the exit status and the standard output. Messages are shown as they come, with Linux's paths.
  Captured run_gpuwheel(const Strings& arguments) const;
  // The same without showing the messages.
  Captured ask_gpuwheel(const Strings& arguments) const;

 private:
  Command gpuwheel_command(const Strings& arguments) const;
  void make_prefix() const;
  void end_processes() const noexcept;

  Variables variables_;
  FileLock lock_;
};

// `toolkit install` for a name such as `msvc-14.44`, under Wine. Returns the toolset's folder.
Path install_msvc(const std::string& name, const std::string& mirror, bool accept_license);
// Returns whether it was there.
bool remove_msvc(const std::string& name);

}  // namespace gpuwheel::wine
