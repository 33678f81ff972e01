// The names that a piece uses, and how each is looked up.
#pragma once

#include <cstdint>
#include <vector>

#include "slim/outline.h"

namespace gpuwheel::slim {

struct Use {
  Word name = 0;
  const NamespaceSet* among = nullptr;  // where it is sought; null for a member, as after `.`
  Index horizon = 0;                    // only what is declared before this token is found there
  bool needs_a_type = false;            // as before `::`
  bool is_suffix = false;               // of a literal, as in `10ms`
  bool may_be_a_method = false;         // it is called or qualified
  bool finds_by_arguments = false;      // a call of a name that is not qualified
  // Only in a plain call do the arguments' types tell which overloads can fit.
  enum class Form : std::uint8_t { plain_call, with_template_arguments, with_braces, no_call };
  Form form = Form::no_call;
};

class UseSink {
 public:
  UseSink() = default;
  UseSink(const UseSink&) = delete;
  UseSink& operator=(const UseSink&) = delete;
  virtual ~UseSink() = default;
  virtual void use(const Use& use) = 0;
};

// For the piece's own tokens up to `end`, without its members. Any expression may use an operator, so a piece
// with one uses the word `operator`. `looks_up_late` is as in reach.h.
void find_uses(const Outline& outline, Index piece, Index end, bool looks_up_late, UseSink& sink);

// A pragma's words may be names in any namespace.
void find_uses_in_pragma(const Outline& outline, std::string_view pragma, UseSink& sink);

}  // namespace gpuwheel::slim
