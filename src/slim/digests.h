// Digests of the kept text, by which the result of compiling it is found again.
#pragma once

#include <functional>
#include <string>

#include "slim/reach.h"

namespace gpuwheel::slim {

struct TextDigests {
  // Of the tokens, with the namespaces and pragmas that bear on them. Paths, lines and spacing are not in it.
  std::string meaning;
  // The same, but blind to the namespaces into which Thrust and CUB paste the list of architectures.
  std::string meaning_for_any_architectures;
  std::string project_places;        // the files, lines and columns of the project's kept code
  std::string all_places;            // those of all kept code
  bool reads_places = false;         // the code asks for its own file or line, as `source_location` does
  bool device_reads_places = false;  // device code may be the one that asks
};

// `name_of` gives the name that a file has in the digests.
TextDigests digests_of(const Outline& outline, const Selection& selection,
                       const std::function<std::string(const std::string& file)>& name_of);

// Whether a compiler's output holds one of those namespaces of Thrust and CUB.
bool names_architectures(std::string_view output);

// Whether the pragma asks the linker for Python's import library, as pyconfig.h does on Windows.
bool links_python(const Outline& outline, const Directive& pragma);
bool keeps_python(const Outline& outline, const PieceSet& kept);

}  // namespace gpuwheel::slim
