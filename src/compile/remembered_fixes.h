// Remembers in the cache which fixes an error has called for, so that a later build starts with them.
#pragma once

#include "base/text.h"

namespace gpuwheel::compile {

class RememberedFixes {
 public:
  RememberedFixes() = default;  // remembers nothing
  // `subject` is any text that differs wherever the answer may.
  explicit RememberedFixes(std::string_view subject);

  Strings load() const;
  // An empty list removes the file. A cache that cannot be written costs the next build one more try.
  void save(const Strings& names) const;

 private:
  Path file_;
};

}  // namespace gpuwheel::compile
