// examine/ settles an import error, which a log leaves open, by looking at the module on this machine.
//
//   data/python/examine_module.py  runs in the user's Python: finds the module, and has the real loader load
//   it load_failure.h                 says why the loader refused it, with the checks of verify/
//
// Invariants:
// - A log may be a stranger's, so no program is run because a log names it. The Python is the one that the
//   user gives, or the active environment.
// - The system's own loader decides whether a module loads, so LD_LIBRARY_PATH, run paths and DLL folders
// count
//   exactly as they do in an import.
// - Nothing is installed or changed.
#pragma once

#include <optional>
#include <string>

#include "explain/explain.h"

namespace gpuwheel::examine {

struct Request {
  std::optional<std::string> python;  // an interpreter or an environment
  std::optional<std::string> module;  // in place of the one that the log names
};

// Puts what the machine shows in place of the log's first diagnosis, if that is an import error. Where the
// machine shows no fault, a note that says so is added. Throws a usage error for a Python that does not run.
void settle_import_error(const explain::Rules& rules, const Request& request,
                         explain::Explanation& explanation);

}  // namespace gpuwheel::examine
