// Finds the host functions that take or give a tensor of torch's.
//
// Device code cannot call such a function, but often reaches one by its name: `max` in a kernel also finds
// `at::max`, and a kernel's argument may have a constructor that takes a tensor. Through `Tensor` the
// function leads to much of torch. So the device compiler gets only the function's name; see
// declaration_of_name().
#pragma once

#include "slim/reach.h"

namespace gpuwheel::slim {

// Those of the pieces `among`. A class that holds a tensor counts as a tensor. The operators that print to a
// std::ostream count too: the one for `ScalarType`, which every AT_DISPATCH names, leads to `Tensor`.
PieceSet tensor_functions(const Outline& outline, const PieceSet& among);

}  // namespace gpuwheel::slim
