// The kernels of a cubin or of PTX, and how those of one fatbin differ.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "binary/device_code.h"

namespace gpuwheel::binary {

struct Kernel {
  std::string name;
  bool empty = false;  // it returns or traps at once
  bool traps = false;  // at once, so that its launch is reported as failed
};

using Kernels = std::vector<Kernel>;

// Throws a usage error.
Kernels read_kernels(std::string_view cubin, int sm);
Kernels read_ptx_kernels(std::string_view ptx);
// The CUDA that made a cubin, which read_kernels() must have accepted. Empty when the cubin does not say.
Version toolkit_of_cubin(std::string_view cubin);

class KernelComparison {
 public:
  // `kernels` is nothing for an image that could not be read.
  void add(const DeviceCode& code, const std::optional<Kernels>& kernels);
  // Fills in what the fatbin says about kernels.
  void conclude(Fatbin& fatbin) const;

 private:
  std::set<std::string> working_;  // the kernels that have a body for some architecture
  std::map<DeviceCode, std::set<const std::string*>> working_on_;
  std::map<DeviceCode, std::set<std::string>> trapping_on_;
  std::uint64_t held_bytes_ = 0;
  bool any_kernel_ = false;
  bool unread_ = false;
};

}  // namespace gpuwheel::binary
