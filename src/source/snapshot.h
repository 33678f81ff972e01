// A project as it was at one moment. Each cell of a run gets a copy of that, whatever the user edits or
// checks out meanwhile.
#pragma once

#include <memory>
#include <string>

#include "io/staged.h"
#include "source/listing.h"

namespace gpuwheel::source {

struct Snapshot : Listing {
  std::string digest;  // of all names, contents and execute bits, and of git's version data
  // Holds the files once they are frozen. Until then the items lead into the project itself.
  std::shared_ptr<TemporaryFolder> frozen;
};

// Copies nothing, so it is the cheap way to learn the digest.
Snapshot take_snapshot(const Source& source, const Surroundings& surroundings);

// Copies the files into gpuwheel's home, and starts again if the project changes meanwhile.
Snapshot take_frozen_snapshot(const Source& source, const Surroundings& surroundings);

// Fills the missing or empty folder `destination`, and returns the project's folder in it.
Path copy_snapshot(const Snapshot& snapshot, const Path& destination);

}  // namespace gpuwheel::source
