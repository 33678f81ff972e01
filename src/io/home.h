// Frees what gpuwheel keeps in its home, without pulling files from under a running command.
#pragma once

#include <optional>

#include "io/lock.h"

namespace gpuwheel {

// A command holds a HomeInUse for as long as it needs the home's files.
class HomeInUse {
 public:
  HomeInUse();

 private:
  std::optional<FileLock> lock_;
};

// The home of the gpuwheel.exe that builds Windows wheels on Linux: C:\gpuwheel in a Wine prefix.
Path home_under_wine();

// No other command starts while this lock is held. Throws when a command is running.
FileLock lock_whole_home();

struct HomePart {
  std::string name;
  std::uint64_t bytes = 0;
  bool removed = false;
};

// Removes only what gpuwheel named itself, so a home that is also somebody's folder loses nothing. Without
// `all`, the parts that are slow to download again stay, and are only measured.
std::vector<HomePart> clean_home(bool all);

}  // namespace gpuwheel
