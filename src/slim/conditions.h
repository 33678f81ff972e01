// The classes without which a specialisation or an overload cannot be chosen.
//
// `hash<Device>` and `operator<<(ostream&, Device)` are found without being named. But a type exists in a
// program only if some kept code names its class, so both can be cut while nothing names `Device`.
#pragma once

#include <vector>

#include "slim/outline.h"

namespace gpuwheel::slim {

// Entities of which at least one must be reached.
using Condition = std::vector<Index>;

struct Conditions {
  std::vector<Condition> always;
  // These count only while every use of the function's name is a plain call; see uses.h.
  std::vector<Condition> if_called_plainly;
};

// From the template arguments of a specialisation, or else from the parameters of a function.
Conditions conditions_of(const Outline& outline, const Piece& piece);

// Whether the project has a `template <class T> operator T()`, which leads to classes that nothing names.
bool project_converts_to_any_class(const Outline& outline);

// The operators that the project's templates try out, as in `decltype(a + b)`. There a missing operator is no
// error but another answer, also where it would be reached only through a conversion.
struct TriedOperators {
  std::vector<bool> symbols;  // by word
  NamespaceSet in_sight;      // of those templates
};
TriedOperators operators_tried_out(const Outline& outline);

}  // namespace gpuwheel::slim
