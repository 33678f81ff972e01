#include "plan/ci_settings.h"

namespace gpuwheel::plan {

const Strings& ci_keys() {
  static const Strings keys{"branches", "tags", "paths"};
  return keys;
}

CiSettings read_ci_settings(const Value& table, const Reader& reader) {
  CiSettings ci;
  for (const auto& [key, value] : table.members()) {
    if (key == "branches") ci.branches = reader.texts(value, key);
    if (key == "tags") ci.tags = reader.texts(value, key);
    if (key == "paths") ci.paths = reader.texts(value, key);
  }
  return ci;
}

}  // namespace gpuwheel::plan
