// Lets nvcc's device compiler do without the host code that launches kernel templates.
//
// A launch under AT_DISPATCH reaches much of torch, and the device compiler would read all that for each
// architecture only to learn which instances exist. So the compiler reads the host code once, with the
// kernels' bodies left out, and lists the instances in its stub file. Each architecture then gets only the
// kernels, and one function that names the instances.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "slim/device_roots.h"

namespace gpuwheel::slim {

// digest_of_launches() of a file without instances, which needs no list.
constexpr std::string_view no_launches = "none";

// Equal for two architectures of one file whose host code makes the same instances. Empty when leaving out
// the host code would save too little.
std::string digest_of_launches(const Outline& outline, const DeviceStart& device, const PieceSet& kept,
                               bool looks_up_late);

void leave_out_kernel_bodies(const Outline& outline, PieceSet& hollow);

struct Instances {
  Strings symbols;       // of all kernels and device variables that are instances of templates, sorted
  std::string function;  // C++ that names each of those, to stand at the end of the text
};

Instances no_instances();
// From the stub file that cicc writes. Nothing when an instance has no name in C++, as with a lambda.
std::optional<Instances> instances_in(std::string_view stub);

}  // namespace gpuwheel::slim
