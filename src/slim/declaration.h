// One declaration in a namespace or a class: where it ends, and what it declares.
//
// This is no C++ parser. It reads only the head of a declaration, and whatever it does not understand is of
// the kind `other`, which is never cut.
#pragma once

#include <cstdint>
#include <vector>

#include "slim/tokens.h"

namespace gpuwheel::slim {

struct Declaration {
  enum class Kind : std::uint8_t {
    other,
    assertion,  // static_assert, or a lone `;`
    type,       // a class or an enumeration
    alias,      // `typedef`, or `using X =`
    import,     // `using std::swap`
    function,
    variable,       // or a concept
    instantiation,  // `template class X<int>;`
  };

  Kind kind = Kind::other;
  Index begin = 0;
  Index end = 0;
  std::vector<Word> names{};  // the word `operator` stands for every operator
  Word tag = 0;               // the one of `names` that is a class or an enumeration

  // Tokens, or 0 where there is none. For `template <class T> int ns::C<T>::f<int>(T t) {}`:
  Index head_at = 0;        // int
  Index qualifier_at = 0;   // ns; equal to name_at for a name that is not qualified
  Index name_at = 0;        // f
  Index arguments_at = 0;   // the < after f
  Index parameters_at = 0;  // (
  Index body_at = 0;        // { of a function or a class
  Index target_at = 0;      // the type for which an alias stands

  bool is_template = false;        // has template parameters
  bool is_specialisation = false;  // of a template that is declared elsewhere; also `extern template`
  bool is_enumeration = false;
  bool is_operator = false;
  bool is_friend = false;
  bool is_virtual = false;
  bool is_static = false;
  bool is_inline = false;
  bool is_const = false;
  bool is_constant = false;   // constexpr
  bool is_deduced = false;    // its type is `auto`
  bool is_kernel = false;     // __global__
  bool is_on_device = false;  // __device__, __constant__ or __managed__
  bool is_forced = false;     // an attribute such as `used` or `dllexport` gives it an effect without a use
  // Defines a function or a variable that has external linkage and is not inline.
  bool is_exported = false;
  // Defines a variable whose initialiser or destructor may run code.
  bool runs_code = false;

  bool is_qualified() const { return qualifier_at != name_at; }
};

// Reads declarations in the order of the text, because it must know the templates and types so far.
class DeclarationReader {
 public:
  explicit DeclarationReader(const Tokens& tokens);

  // `limit` is the token at which the namespace or class ends.
  Declaration read(Index at, Index limit, bool in_class);

  // The token after the template arguments that open at `at`, or 0 when they do not close.
  Index after_angles(Index at) const;
  // The first token from `at` on that belongs to no attribute.
  Index after_attributes(Index at) const;
  // The items of the list in the round or angle brackets at `at`: the first token of each, and the token
  // after it.
  std::vector<std::pair<Index, Index>> items_of(Index at) const;

 private:
  class Head;

  bool opens_arguments(Index at) const;
  bool is_plain(Index at, Index end) const;

  const Tokens* tokens_;
  std::vector<bool> is_template_;  // by word
  std::vector<bool> is_type_;
  std::vector<bool> may_run_code_;  // a type of this name may have a constructor or a destructor
};

}  // namespace gpuwheel::slim
