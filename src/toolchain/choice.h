// Which of a machine's tools fit each other and a request. Nothing here touches the machine.
#pragma once

#include <optional>

#include "toolchain/machine.h"

namespace gpuwheel::toolchain {

struct Choice {
  std::optional<CudaToolkit> cuda;
  std::optional<RocmSdk> rocm;
  std::optional<HostCompiler> compiler;
  std::optional<WindowsSdk> windows_sdk;
  bool must_install = false;      // the toolkit above is not on the machine yet
  bool overrides_limits = false;  // the compiler is newer than CUDA accepts, with the user's consent
  Findings findings;              // with an error, the choice is incomplete
};

Choice choose(const Machine& machine, const Request& request);

// The parts of choose(). Each fills in its members of `choice`, or adds an error.
void choose_cuda(const Machine& machine, const Request& request, Choice& choice);
void choose_rocm(const Machine& machine, const Request& request, Choice& choice);

// Why `compiler` will not do; nothing when it will. The message goes on from the compiler's name.
std::optional<Finding> compiler_fault(const HostCompiler& compiler, const Request& request,
                                      const Choice& toolkit);
// The command that installs a compiler which fits.
std::string compiler_advice(const Machine& machine, const Request& request, const Choice& toolkit);

std::string windows_sdk_advice(const Machine& machine, const Request& request, const Choice& toolkit);
// How to get a ROCm that has `packages`, or any ROCm when there are none.
std::string rocm_advice(const Machine& machine, const Backend& backend, const Strings& packages = {});
// The `packages` that CMake would not find in `sdk`.
Strings packages_missing_in(const RocmSdk& sdk, const Strings& packages);
// Lower is better. An older minor version beats a newer one, whose code could ask too much of torch's
// runtime.
int minor_distance(const Version& toolkit, const Version& wanted);
bool may_install(const Request& request);
// Whether a toolkit's origin is a variable that names one toolkit, so that skipping the toolkit needs a note.
bool is_root_variable(std::string_view origin);

// "CUDA 13.0.88 and GCC 12.2.0"
std::string summarise(const Choice& choice);

}  // namespace gpuwheel::toolchain
