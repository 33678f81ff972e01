// Finds the pieces that a compile can need. docs/slim-compiles.md argues why the others can be cut.
#pragma once

#include <vector>

#include "slim/outline.h"

namespace gpuwheel::slim {

using PieceSet = std::vector<bool>;  // by piece

struct Start {
  PieceSet roots;
  PieceSet hollow;        // functions whose bodies are left out, if they are kept at all
  PieceSet only_named{};  // functions of which only the name stays; may be empty
};

// Whether the compiler makes code or data of the piece although nothing uses it.
bool has_own_effect(const Outline& outline, const Piece& piece);

// The project's own code, and whatever has an effect without being used. No function is hollow.
Start start_of(const Outline& outline);

// What goes to the compiler.
struct Selection {
  PieceSet kept;
  PieceSet hollow;
  PieceSet only_named;
};

struct Reached {
  PieceSet pieces;
  PieceSet only_named;        // those of the start, and the functions that are kept only to hide others
  std::vector<Index> causes;  // for each of those, the piece that led to it; a root has itself
};

// What stands in place of a function of which only the name stays: a declaration that no call fits. The name
// still hides what it hid before, and a class still has a constructor. Empty for a piece that only completes
// an earlier one.
std::string declaration_of_name(const Outline& outline, Index function);

// `looks_up_late` is for Microsoft's compiler, which may look up a template's names when it instantiates it.
Reached reach(const Outline& outline, const Start& start, bool looks_up_late);

}  // namespace gpuwheel::slim
