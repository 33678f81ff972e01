#include "toolchain/facts.h"

#include "io/knowledge.h"
#include "platform/system.h"

namespace gpuwheel::toolchain {

const Value& toolchain_facts() {
  static const Value facts = load_data("toolchain");
  return facts;
}

Strings words_of(const Value& list) {
  return split(join(list.strings(), " "), " ");
}

Value entry_since(const Value& table, const Version& version) {
  Version best;
  Value found;
  for (const auto& [key, entry] : table.members()) {
    const Version since = Version::leading(key);
    if (since > version || since < best) continue;
    best = since;
    found = entry;
  }
  return found;
}

Path own_toolkits_folder() {
  return gpuwheel_home() / "toolkits";
}

Path own_toolkit_folder(const Backend& backend) {
  return own_toolkits_folder() / backend.to_string();
}

}  // namespace gpuwheel::toolchain
