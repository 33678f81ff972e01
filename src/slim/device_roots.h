// The pieces that decide the device code of an nvcc compile.
//
// nvcc's device compiler reads host code for one reason: host code instantiates templates of kernels and of
// device variables. Host code that cannot do that need not be shown to the device compiler, and can then be
// edited without a device compile.
#pragma once

#include <optional>

#include "slim/reach.h"

namespace gpuwheel::slim {

struct DeviceStart {
  Start start;
  PieceSet instantiating;  // the templates of kernels and device variables, and all code that leads to them
};

// Narrows the start of the whole file. Nothing when host code may lead to a kernel without naming anything
// that does.
std::optional<DeviceStart> start_for_device(const Outline& outline, Start start, bool looks_up_late);

// The roots that give device code by themselves, whatever host code there is.
PieceSet roots_on_device(const Outline& outline);

// By word. The definition of such a function need not repeat the `__device__` of its declaration.
std::vector<bool> names_declared_for_device(const Outline& outline);

// Also inside a body, where a lambda may be for the device.
bool mentions_the_device(const Tokens& t, const Piece& piece);

// Stands in place of a hollow function's body. Should the function reach the device after all, ptxas refuses
// the instruction.
constexpr std::string_view hollow_mark = "gpuwheel_left_out_this_body";

}  // namespace gpuwheel::slim
