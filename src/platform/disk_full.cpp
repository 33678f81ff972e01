#include "platform/disk_full.h"

#include <utility>

#include "platform/files.h"
#include "platform/system.h"

namespace gpuwheel {
namespace {

bool lies_in_home(const Path& path) {
  // On Windows, finding the home may create it, and so meet the full disk again.
  thread_local bool is_looking = false;
  if (std::exchange(is_looking, true)) return true;
  bool inside = false;
  try {
    inside = name_inside(path, gpuwheel_home()).has_value();
  } catch (const Error& error) {
    inside = error.id() == "disk-full";
  }
  is_looking = false;
  return inside;
}

}  // namespace

Error disk_full(const Error& error, const Path& path) {
  return Error(error.what(), error.cause(),
               lies_in_home(path) ? "free some space, or move gpuwheel's files with GPUWHEEL_HOME"
                                  : "free some space on that disk, or write to another")
      .with_id("disk-full");
}

}  // namespace gpuwheel
