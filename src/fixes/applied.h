// The fixes that a build has applied, for the summary, the JSON and the wheel's gpuwheel.json.
#pragma once

#include <string>
#include <vector>

#include "base/finding.h"
#include "fixes/fix.h"

namespace gpuwheel::fixes {

struct Applied {
  std::string id;
  std::string file;  // from the project's folder; empty for a fix of the whole build
  std::string message;
  std::string name;  // of the entry, as find_fix() takes it

  auto operator<=>(const Applied&) const = default;
};

using AppliedFixes = std::vector<Applied>;

// `detail` says what exactly was changed, such as the flags.
Applied applied(const Fix& fix, std::string file = {}, std::string_view detail = {});

// Sorted, and each once. Only what gpuwheel reads back needs `with_names`.
Value to_value(AppliedFixes fixes, bool with_names = false);
AppliedFixes applied_from(const Value& array);
// One note for each id and message, which names the files.
Findings notes_of(AppliedFixes fixes);

}  // namespace gpuwheel::fixes
