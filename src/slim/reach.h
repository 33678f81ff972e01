// Finds the pieces that a compile can need. docs/slim-compiles.md argues why the others can be cut.
#pragma once

#include <vector>

#include "slim/outline.h"

namespace gpuwheel::slim {

using PieceSet = std::vector<bool>;  // by piece

struct Start {
  PieceSet roots;
  PieceSet hollow;  // functions whose bodies are left out, if they are kept at all
};

// Whether the compiler makes code or data of the piece although nothing uses it.
bool has_own_effect(const Outline& outline, const Piece& piece);

// The project's own code, and whatever has an effect without being used. No function is hollow.
Start start_of(const Outline& outline);

// What goes to the compiler.
struct Selection {
  PieceSet kept;
  PieceSet hollow;
};

struct Reached {
  PieceSet pieces;
  std::vector<Index> causes;  // for each of those, the piece that led to it; a root has itself
};

// `looks_up_late` is for Microsoft's compiler, which may look up a template's names when it instantiates it.
Reached reach(const Outline& outline, const Start& start, bool looks_up_late);

}  // namespace gpuwheel::slim
