#include "toolchain/toolkit_slot.h"

#include "io/staged.h"
#include "toolchain/facts.h"

namespace gpuwheel::toolchain {

Path ToolkitSlot::folder() const {
  return own_toolkits_folder() / name_;
}

// Named by the toolkit, so that the next holder of the lock clears what a killed one left.
Path ToolkitSlot::work_folder(std::string_view purpose) const {
  return own_toolkits_folder() / fmt::format(".{}-{}", purpose, name_);
}

FileLock ToolkitSlot::lock() const {
  return {own_toolkits_folder() / fmt::format(".{}.lock", name_), "the toolkit " + name_};
}

void ToolkitSlot::replace(const std::function<void(const Path& root)>& fill) const {
  const Path staging = work_folder("staging");
  remove_tree(staging);
  create_folder(staging);
  try {
    fill(staging / "new");
    if (is_folder(folder())) replace_file(folder(), staging / "old");
    replace_file(staging / "new", folder());
  } catch (...) {
    remove_quietly(staging);
    throw;
  }
  remove_quietly(staging);
  remove_quietly(downloads());
}

bool ToolkitSlot::remove() const {
  const FileLock held = lock();
  const Path staging = work_folder("staging");
  remove_tree(staging);
  remove_tree(downloads());
  if (!is_folder(folder())) return false;
  // Renamed first, so that half a toolkit is never found.
  replace_file(folder(), staging);
  remove_tree(staging);
  return true;
}

}  // namespace gpuwheel::toolchain
