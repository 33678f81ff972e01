// Hands one preprocessed text to src/slim: says whose each header is, and what the compiler needs besides.
#pragma once

#include <string>
#include <string_view>

#include "compile/invocation.h"
#include "slim/cut.h"

namespace gpuwheel::compile {

// Whether torch's or Python's headers are on the include path, so that a host compiler may gain from a cut.
bool can_reach_torch_or_python(const Invocation& invocation);

struct SlimText {
  std::string text;
  Strings files;  // that the preprocessor read; none when a cut text is cut again
  // Equal for two texts that compile to the same code.
  std::string digest;
  // The same for any list of architectures; see slim::names_architectures().
  std::string loose_digest;
  std::string places;    // equal for two texts whose warnings are on the same lines
  std::string launches;  // slim::Cut::launches
  bool reads_torch_or_python = false;
};

// How much of the preprocessed text the compiler gets.
enum class Cutting {
  nothing,
  declarations,  // that the project cannot reach
  bodies_too,    // of the parts of torch that extensions seldom run; see slim/seldom_run.h
};

// The deepest cut that suits the command.
Cutting deepest_cutting(const Invocation& invocation);

class SlimPass {
 public:
  // `own_folders` are those in which the compiler looks for headers by itself.
  SlimPass(const Invocation& invocation, const Strings& own_folders, Cutting cutting);

  // Throws RunWhole.
  SlimText run(std::string_view text, slim::Target target) const;
  slim::Origin origin_of(const std::string& file) const;

 private:
  bool is_seldom_run(const std::string& file) const;
  std::string preface(std::string_view text, slim::Target target) const;

  const Invocation* invocation_;
  Cutting cutting_;
  // Each as comparable() spells it.
  std::string python_;
  Strings torch_;
  Strings libraries_;
};

// Throws RunWhole when a compiler's messages suggest that a definition is missing from the cut text. No error
// would follow until the module is loaded.
void check_slim_messages(std::string_view messages);

}  // namespace gpuwheel::compile
