#include "inspect/loader_rules.h"

#include <algorithm>

#include "io/knowledge.h"

namespace gpuwheel::inspect {

const Value& loader_rules() {
  static const Value rules = load_data("loader");
  return rules;
}

bool is_listed(std::string_view library, Os os, std::string_view list) {
  const std::string name = lower(library.substr(0, 255));
  return std::ranges::any_of(split(loader_rules()[to_string(os)][list].text(), " "),
                             [&](const std::string& pattern) { return glob_match(pattern, name); });
}

}  // namespace gpuwheel::inspect
