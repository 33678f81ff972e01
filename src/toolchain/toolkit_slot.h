// The place of one toolkit in gpuwheel's home, which holds a whole toolkit or none.
#pragma once

#include <functional>
#include <string>

#include "io/lock.h"

namespace gpuwheel::toolchain {

class ToolkitSlot {
 public:
  // Such as `cu128` or `msvc-14.44`.
  explicit ToolkitSlot(std::string name) : name_(std::move(name)) {}

  Path folder() const;
  // Outlives a failure, so that the next try goes on from there.
  Path downloads() const { return work_folder("downloads"); }
  FileLock lock() const;
  // For the holder of the lock. `fill` makes `root`, which then takes the folder's place.
  void replace(const std::function<void(const Path& root)>& fill) const;
  // Takes the lock, and returns whether a toolkit was there.
  bool remove() const;

 private:
  Path work_folder(std::string_view purpose) const;

  std::string name_;
};

}  // namespace gpuwheel::toolchain
