// Linux only: what a job object does on Windows, through /proc.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace gpuwheel {

// The live processes that descend from `root` or are in its session, `root` included.
std::vector<int> process_tree(int root);
// Asks them to stop, so that compilers remove their temporary files, and then kills what is left.
void end_process_tree(int root);

// Sums the resident memory of a tree many times a second. It examines a foreign process only once.
class TreeMemory {
 public:
  std::uint64_t measure(int root);

 private:
  std::map<int, bool> belongs_;
};

}  // namespace gpuwheel
