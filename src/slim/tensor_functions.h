// Finds the host functions that take or give a tensor of torch's.
//
// Device code cannot call such a function, but often reaches one by its name: `max` in a kernel also finds
// `at::max`, and a kernel's argument may have a constructor that takes a tensor. Through `Tensor` the
// function leads to much of torch. So the device compiler gets only the function's name; see
// declaration_of_name(). A function stays whole if device code could ask whether it exists.
#pragma once

#include "slim/reach.h"

namespace gpuwheel::slim {

// Like reach(), but keeps only the name of each such function among the pieces `among`. A class that holds a
// tensor counts as a tensor. The operators that print to a std::ostream count too: the one for `ScalarType`,
// which every AT_DISPATCH names, leads to `Tensor`.
Reached reach_without_tensor_functions(const Outline& outline, Start start, const PieceSet& among,
                                       bool looks_up_late);

}  // namespace gpuwheel::slim
