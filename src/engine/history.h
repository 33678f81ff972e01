// What an action needed when it last ran: one small JSON file for each action, beside the store.
#pragma once

#include <map>

#include "base/text.h"
#include "base/units.h"

namespace gpuwheel::engine {

struct History {
  std::string arguments;  // a digest; under other arguments the figures are only a hint
  std::uint64_t peak = 0;
  Seconds time{};
  double steepness = 0;                           // see Usage in scheduler.h
  std::map<std::string, std::string> key_fields;  // to tell what has changed since

  // A missing or damaged history is empty.
  static History load(const Path& store_folder, const std::string& name);
  void save(const Path& store_folder, const std::string& name) const;
};

}  // namespace gpuwheel::engine
