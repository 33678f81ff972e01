// Names an action by all that decides its result and is known before it runs.
#pragma once

#include <map>

#include "base/text.h"

namespace gpuwheel::engine {

struct Key {
  // With a version, which rises whenever results of older programs must no longer be found.
  std::string kind;
  // Each value is a digest. Each label is a noun phrase, so that a miss can name what changed.
  std::map<std::string, std::string> fields;

  std::string digest() const;
  // The labels of the fields that are new or different since `earlier`.
  Strings changed_since(const std::map<std::string, std::string>& earlier) const;
};

// Two lists have one digest only if they are equal.
std::string digest_of_list(const Strings& items);

}  // namespace gpuwheel::engine
