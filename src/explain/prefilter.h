// Says in one pass over a line which of many patterns can match the line, so that most lines meet none.
//
// RE2's FilteredRE2 works out the fixed text that each pattern needs, and an RE2::Set finds all that text at
// once. PCRE2 still decides each match (pattern.h), because the rules use lookarounds and back references,
// which RE2 lacks. A pattern without fixed text, or one that RE2 cannot read, is a candidate for every line.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace gpuwheel::explain {

class Prefilter {
 public:
  Prefilter() = default;
  // `patterns` are the sources of Pattern objects.
  explicit Prefilter(const Strings& patterns);

  // The indexes of the patterns that may match `text`, in rising order. No matching pattern is left out.
  std::vector<int> candidates(std::string_view text) const;

 private:
  struct Compiled;

  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace gpuwheel::explain
