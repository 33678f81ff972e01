// Flags that a file gets only after it has failed without them. The cache remembers the answer, so a later
// build starts with the flags, and can reuse the object.
#pragma once

#include "compile/invocation.h"

namespace gpuwheel::compile {

class FlagFixes {
 public:
  // Starts with the fixes that this source needed last time.
  explicit FlagFixes(const Invocation& invocation);

  const Strings& ids() const { return ids_; }
  Strings applied_to(Strings argv) const;
  // Takes on each further fix whose signs are in the `output` of a failed compile. Returns whether there was
  // one.
  bool add_for(std::string_view output);
  void remember(bool succeeded) const;

 private:
  Strings candidates_;
  Strings ids_;
  Path memo_;
};

}  // namespace gpuwheel::compile
