#include "base/finding_id.h"

#include <mutex>
#include <set>

namespace gpuwheel {

FindingId FindingId::from_data(std::string_view name) {
  // An id only points to its text, so each text is kept until the program ends.
  static std::mutex mutex;
  static std::set<std::string> names;
  const std::scoped_lock lock(mutex);
  FindingId id;
  if (!name.empty()) id.name_ = *names.emplace(name).first;
  return id;
}

}  // namespace gpuwheel
