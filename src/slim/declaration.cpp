#include "slim/declaration.h"

#include <algorithm>
#include <utility>

namespace gpuwheel::slim {
namespace {

using Kind = Declaration::Kind;

bool is_class_key(std::string_view token) {
  return is_one_of(token, {"struct", "class", "union", "enum"});
}

bool takes_an_operand(std::string_view token) {
  return is_one_of(token, {"decltype", "__decltype", "typeof", "__typeof", "__typeof__", "explicit",
                           "__underlying_type", "noexcept", "throw"});
}

// Compilers accept `used` and `__used__` alike.
std::string_view bare_attribute(std::string_view name) {
  consume(name, "__");
  consume_suffix(name, "__");
  return name;
}

}  // namespace

// The state of reading one declaration. Each function takes the token at which it starts, and returns the
// token at which reading goes on.
class DeclarationReader::Head {
 public:
  Head(DeclarationReader& reader, Index begin, Index limit, bool in_class)
      : reader_(reader), t_(*reader.tokens_), limit_(limit), in_class_(in_class), d_{.begin = begin} {}

  Declaration read() {
    Index at = read_template_heads(read_attributes(d_.begin));
    d_.head_at = at;
    if (is_one_of(t_[at], {";", "static_assert", "_Static_assert"})) {
      // GCC 13's <iostream> has `__extension__ __asm("...");`, without which std::cout may not be set up.
      bool is_assembly = false;
      for (Index before = d_.begin; before < at; ++before)
        is_assembly = is_assembly || t_.kind(before) == WordKind::attribute;
      d_.kind = is_assembly ? Kind::other : Kind::assertion;
      d_.end = after_semicolon(at);
    } else if (t_[at] == "using") {
      read_using(at + 1);
    } else {
      while (d_.end == 0 && at < limit_) at = read_token(at);
      classify();
    }
    if (d_.end == 0 || d_.end > limit_) d_.end = limit_;
    if (is_lost_) d_ = {.begin = d_.begin, .end = d_.end};
    return std::move(d_);
  }

 private:
  Index after_semicolon(Index at) const {
    while (at < limit_ && t_[at] != ";") at = t_.after(at);
    return at + 1;
  }

  Index skip_angles(Index at) {
    const Index end = reader_.after_angles(at);
    is_lost_ = is_lost_ || end == 0;
    return end == 0 ? at + 1 : end;
  }

  Index read_attributes(Index at) {
    const Index end = reader_.after_attributes(at);
    for (; at < end; ++at) {
      const std::string_view name = bare_attribute(t_[at]);
      d_.is_kernel = d_.is_kernel || name == "global";
      d_.is_on_device = d_.is_on_device || is_one_of(name, {"device", "constant", "managed"});
      // GCC vectorises `__builtin_expf`, which std::exp calls, only if `expf` is declared with `simd`.
      d_.is_forced = d_.is_forced || (t_.kind(at) == WordKind::pragma && contains(t_[at], "declare simd")) ||
                     is_one_of(name, {"used", "retain", "constructor", "destructor", "dllexport", "alias",
                                      "ifunc", "section", "allocate", "init_priority", "simd"});
    }
    return end;
  }

  Index skip_constraint(Index at) {
    for (;; ++at) {
      if (t_[at] == "requires") {
        at = t_[at + 1] == "(" ? t_.after(at + 1) : at + 1;
        at = t_.after(at);
      } else if (t_[at] == "(") {
        at = t_.after(at);
      } else {
        at = skip_concept(at);
      }
      if (t_[at] != "&&" && t_[at] != "||") return at;
    }
  }

  Index skip_concept(Index at) {
    for (at += t_[at] == "::" ? 1 : 0;; at += t_[at + 1] == "template" ? 2 : 1) {
      const bool is_built_in = t_[at].starts_with("__") && t_[at + 1] == "(";
      ++at;
      if (is_built_in) return t_.after(at);
      if (t_[at] == "<") at = skip_angles(at);
      if (t_[at] != "::") return at;
    }
  }

  Index read_template_heads(Index at) {
    if (t_[at] == "extern" && t_[at + 1] == "template") {
      d_.is_specialisation = is_extern_ = true;
      return at + 2;
    }
    if (t_[at] == "template" && t_[at + 1] != "<") {
      is_instantiation_ = true;
      return at + 1;
    }
    while (t_[at] == "template" && t_[at + 1] == "<") {
      const Index end = skip_angles(at + 1);
      (end == at + 3 ? d_.is_specialisation : d_.is_template) = true;
      at = read_attributes(t_[end] == "requires" ? skip_constraint(end + 1) : end);
    }
    return at;
  }

  void read_using(Index at) {
    d_.end = after_semicolon(at);
    if (is_one_of(t_[at], {"namespace", "enum"})) return;
    if (const Index sign = reader_.after_attributes(at + 1); t_[sign] == "=") {
      d_.kind = Kind::alias;
      d_.qualifier_at = d_.name_at = at;
      d_.target_at = sign + 1;
      d_.names = {t_.word(at)};
      return;
    }
    d_.kind = Kind::import;
    d_.target_at = at;
    for (; at < d_.end; ++at) {
      const Index next = reader_.after_attributes(at + 1);
      if (t_[at] == "operator" || (t_.is_name(at) && is_one_of(t_[next], {";", ","})))
        d_.names.push_back(t_.word(at));
    }
  }

  Index read_token(Index at) {
    if (const Index end = read_attributes(at); end != at) return end;
    const std::string_view token = t_[at];
    if (t_.is_name(at)) return read_name(at);
    if (token == "operator") return read_operator(at);
    if (is_class_key(token)) return read_class_head(at);
    if (takes_an_operand(token) && t_[at + 1] == "(") {
      d_.is_deduced = d_.is_deduced || t_[at + 2] == "auto";
      has_plain_type_ = has_plain_type_ && token == "explicit";
      return t_.after(at + 1);
    }
    if (token == "(") return read_brackets(at);
    if (is_one_of(token, {";", ",", "=", "{", "[", ":"})) return read_after_declarator(at);
    if (token == "::" && at != name_end_) chain_at_ = at;
    if (token == "~" && t_[at - 1] != "::") chain_at_ = at + 1;
    note_specifier(token);
    return at + 1;
  }

  void note_specifier(std::string_view token) {
    is_typedef_ = is_typedef_ || token == "typedef";
    is_extern_ = is_extern_ || token == "extern";
    d_.is_const = d_.is_const || token == "const";
    is_pointer_ = is_pointer_ || token == "*";
    is_void_ = (is_void_ || token == "void") && token != "*";
    d_.is_friend = d_.is_friend || token == "friend";
    d_.is_virtual = d_.is_virtual || token == "virtual";
    d_.is_static = d_.is_static || token == "static";
    d_.is_deduced = d_.is_deduced || token == "auto";
    d_.is_constant = d_.is_constant || is_one_of(token, {"constexpr", "consteval"});
    d_.is_inline = d_.is_inline || is_one_of(token, {"inline", "__inline", "__inline__", "__forceinline"});
  }

  bool is_plain_type() const {
    if (arguments_at_ == 0)
      return reader_.is_type_[t_.word(name_at_)] && !reader_.may_run_code_[t_.word(name_at_)];
    return t_[name_at_] == "array" && t_[chain_at_] == "std" &&
           reader_.is_plain(arguments_at_ + 1, name_end_);
  }

  // Each name may be the declarator, until another name follows.
  Index read_name(Index at) {
    if (!is_one_of(t_[at - 1], {"::", "~", "template"})) {
      // The name before was a type.
      if (name_at_ != 0 && !is_plain_type()) has_plain_type_ = false;
      chain_at_ = at;
    }
    name_at_ = at;
    arguments_at_ = t_[at + 1] == "<" ? at + 1 : 0;
    name_end_ = arguments_at_ != 0 ? skip_angles(arguments_at_) : at + 1;
    return name_end_;
  }

  Index read_operator(Index at) {
    if (t_[at - 1] != "::") chain_at_ = at;
    name_at_ = at;
    arguments_at_ = 0;
    ++at;
    if (t_[at] == "\"\"" && t_[at + 1] != "(") {
      // A literal's suffix finds this operator as a name finds a function.
      literal_suffix_ = t_.word(at + 1);
    } else {
      d_.is_operator = true;
    }
    if (t_[at] == "(") at = t_.after(at);
    while (at < limit_ && t_[at] != "(" && t_[at] != ";") {
      const bool has_operand = takes_an_operand(t_[at]) || t_.kind(at) == WordKind::attribute;
      if (has_operand) ++at;
      at = t_.is_name(at) && t_[at + 1] == "<" ? skip_angles(at + 1) : t_.after(at);
    }
    if (t_[at] == "(") return read_parameters(at, t_.after(at));
    is_lost_ = true;
    return at;
  }

  Index read_class_head(Index key) {
    Index at = key + 1;
    const bool is_enumeration = t_[key] == "enum";
    const bool is_scoped = is_enumeration && is_class_key(t_[at]);
    at = read_attributes(is_scoped ? at + 1 : at);
    name_at_ = 0;
    chain_at_ = at;
    for (at += t_[at] == "::" ? 1 : 0; t_.is_name(at); at += t_[at + 1] == "template" ? 2 : 1) {
      at = read_name(at);
      if (t_[at] != "::") break;
    }
    const Index end = is_one_of(t_[at], {"final", "__final", "sealed"}) ? at + 1 : at;
    has_plain_type_ = is_enumeration;
    if (!is_one_of(t_[end], {"{", ":", ";"})) {
      // `typedef struct X* Handle;` declares X too.
      if (is_typedef_ && name_at_ == chain_at_) d_.names.push_back(d_.tag = t_.word(name_at_));
      name_at_ = 0;
      return at;
    }
    d_.is_enumeration = is_enumeration;
    if (name_at_ != 0) d_.tag = t_.word(name_at_);
    take_declarator();
    declarators_ = 0;
    has_type_ = true;
    for (at = end; at < limit_ && t_[at] != "{" && t_[at] != ";";)
      at = t_.is_name(at) && t_[at + 1] == "<" ? skip_angles(at + 1) : t_.after(at);
    if (t_[at] != "{") return at;
    if (!is_enumeration) d_.body_at = at;
    if (is_enumeration && !is_scoped) add_enumerators(at);
    return t_.after(at);
  }

  void add_enumerators(Index open) {
    for (Index at = open + 1; at + 1 < t_.after(open); at = t_.after(at))
      if (t_.is_name(at) && is_one_of(t_[at - 1], {"{", ","})) d_.names.push_back(t_.word(at));
  }

  void take_declarator() {
    if (name_at_ == 0) return;
    d_.names.push_back(literal_suffix_ != 0 ? literal_suffix_ : t_.word(name_at_));
    if (++declarators_ == 1 && d_.name_at == 0) {
      d_.name_at = name_at_;
      d_.qualifier_at = chain_at_;
      d_.arguments_at = arguments_at_;
    }
    name_at_ = 0;
  }

  // Brackets hold parameters, an initialiser, or the declarator itself, as in `(*name)(int)` and `(max)()`.
  Index read_brackets(Index at) {
    const Index end = t_.after(at);
    const bool is_followed = t_[end] == "(" || (t_[end] == "[" && t_[end + 1] != "[");
    if (name_at_ != 0 && reader_.after_attributes(name_end_) == at && !is_followed)
      return read_parameters(at, t_.after(at));
    name_at_ = 0;
    bool is_wrapped = false;
    for (Index inner = reader_.after_attributes(at + 1); inner + 1 < end;) {
      // A function that returns a reference to an array, or a pointer to a function.
      if (t_[inner] == "(" && name_at_ != 0 && is_wrapped) return read_parameters(inner, end);
      if (is_one_of(t_[inner], {"(", "[", "operator"})) {
        is_lost_ = is_lost_ || !is_typedef_;
        break;
      }
      is_wrapped = is_wrapped || is_one_of(t_[inner], {"*", "&", "&&"});
      inner = reader_.after_attributes(t_.is_name(inner) ? read_name(inner) : inner + 1);
    }
    is_lost_ = is_lost_ || name_at_ == 0;
    if (t_[end] != "(") return end;
    if (!is_wrapped) return read_parameters(end, t_.after(end));
    is_pointer_ = true;
    return t_.after(end);
  }

  bool has_call(Index first, Index end) const {
    for (Index at = first; at < end; ++at) {
      // Naming a template's static member instantiates its initialiser.
      const bool instantiates = t_[at] == ">" && t_[at + 1] == "::" && !d_.is_const;
      if (instantiates || t_[at] == "--" || (t_[at] == "+" && t_[at + 1] == "+")) return true;
      if (t_[at].ends_with("_cast") && t_[at + 1] == "<") {
        const Index bracket = reader_.after_angles(at + 1);
        if (bracket == 0 || !reader_.is_plain(at + 2, bracket)) return true;
        at = bracket;
      } else if (t_[at] == "new" || (is_one_of(t_[at], {"(", "{"}) && at > first &&
                                     (t_.is_name(at - 1) || is_one_of(t_[at - 1], {">", "]", "}"})))) {
        return true;
      }
    }
    return false;
  }

  Index read_after_declarator(Index at) {
    take_declarator();
    if (t_[at] == "[" || t_[at] == ",") return t_.after(at);
    if (t_[at] == ";") return d_.end = at + 1;
    if (declarators_ == 0) is_lost_ = true;
    // Whatever was not understood ends at a body, so that it does not swallow the rest of the namespace.
    if (is_lost_ && t_[at] == "{") return d_.end = t_.after(at);
    has_initialiser_ = true;
    d_.end = after_semicolon(at);
    has_call_ = has_call(at, std::min(d_.end, limit_));
    // A comma may part template arguments or declarators, and a name too many only keeps more.
    for (; at < d_.end; at = t_.after(at)) {
      if (t_[at] != ",") continue;
      const Index name = is_one_of(t_[at + 1], {"*", "&"}) ? at + 2 : at + 1;
      if (t_.is_name(name) && is_one_of(t_[name + 1], {"=", ",", ";", "[", "{", "("}))
        d_.names.push_back(t_.word(name));
    }
    return d_.end;
  }

  // `at` is the token after the parameters, and after any brackets around the declarator.
  Index read_parameters(Index open, Index at) {
    take_declarator();
    d_.parameters_at = open;
    has_tail_ = t_[at] != ";" && t_[at] != "," && t_.kind(at) != WordKind::attribute;
    for (bool in_initialisers = false; at < limit_;) {
      at = read_attributes(at);
      const std::string_view token = t_[at];
      d_.is_virtual = d_.is_virtual || token == "override" || token == "final";
      in_initialisers = in_initialisers || token == ":";
      is_lost_ = is_lost_ || (token == "," && !in_initialisers);
      if (token == ";" || token == "=") {
        is_defined_ = t_[at + 1] == "default";
        return d_.end = after_semicolon(at);
      }
      const bool initialises = in_initialisers && (t_.is_name(at - 1) || t_[at - 1] == ">");
      if (token == "{" && !initialises) return read_body(at);
      if (token == "requires")
        at = skip_constraint(at + 1);
      else
        at = t_.is_name(at) && t_[at + 1] == "<" ? skip_angles(at + 1) : t_.after(at);
    }
    return at;
  }

  Index read_body(Index at) {
    d_.body_at = at;
    is_defined_ = true;
    for (at = t_.after(at); t_[at] == "catch";) at = t_.after(t_.after(at + 1));
    return d_.end = at;
  }

  // `Registry r(name);` is a variable and `Registry r(Name);` a function. In doubt it is a variable, since
  // its constructor may have effects.
  bool is_surely_a_function() const {
    if (in_class_ || has_tail_ || is_void_ || is_extern_ || d_.is_template || d_.is_specialisation ||
        d_.is_operator || is_typedef_)
      return true;
    Index at = reader_.after_attributes(d_.parameters_at + 1);
    if (is_one_of(t_[at], {")", "...", "const", "volatile"}) || is_class_key(t_[at])) return true;
    bool is_type = t_.kind(at) == WordKind::type_keyword;
    Index next = at + 1;
    for (at += t_[at] == "::" ? 1 : 0; t_.is_name(at); at = next + 1) {
      is_type = reader_.is_type_[t_.word(at)];
      next = t_[at + 1] == "<" ? std::max(reader_.after_angles(at + 1), at + 1) : at + 1;
      if (t_[next] != "::") break;
    }
    // `static Registry r(Kind::Half);` must not pass for a function because some class is named Half too.
    const bool is_const_object = d_.is_const && !is_pointer_ && t_[d_.qualifier_at - 1] != "&";
    if (is_one_of(t_[next], {",", ")"}) && t_.is_name(at) &&
        (d_.is_static || d_.is_inline || is_const_object))
      return false;
    const bool points_to_function = t_[next] == "(" && t_[next + 1] == "*" && t_[t_.after(next)] == "(";
    return t_.is_name(next) || (is_type && points_to_function) ||
           (is_type && !is_one_of(t_[next], {"(", "{", ".", "->"}));
  }

  void classify_variable() {
    d_.kind = Kind::variable;
    has_call_ = has_call_ || d_.parameters_at != 0;
    const bool is_only_declared = in_class_ ? !(d_.is_static && d_.is_inline)
                                            : (is_extern_ || d_.is_specialisation) && !has_initialiser_;
    if (is_only_declared || d_.is_template) return;
    const bool is_plain = (has_plain_type_ && !d_.is_deduced) || is_pointer_;
    d_.runs_code = !d_.is_constant && !d_.is_on_device && (has_call_ || !is_plain);
    const bool is_internal = d_.is_static || d_.is_constant || (d_.is_const && !is_pointer_);
    d_.is_exported = !d_.is_inline && (is_extern_ || !is_internal || (d_.is_qualified() && !d_.is_constant));
  }

  void classify() {
    d_.is_specialisation = d_.is_specialisation || d_.arguments_at != 0;
    if (is_instantiation_) {
      d_.kind = Kind::instantiation;
    } else if (is_typedef_) {
      d_.kind = Kind::alias;
      if (declarators_ == 1 && d_.parameters_at == 0 && !has_type_) d_.target_at = d_.head_at;
    } else if (declarators_ == 0) {
      // An anonymous union declares its members.
      if (d_.tag != 0 || d_.is_enumeration) d_.kind = Kind::type;
    } else if (d_.parameters_at != 0 && !has_type_ && is_surely_a_function()) {
      d_.kind = Kind::function;
      d_.is_exported =
          is_defined_ && !in_class_ && !d_.is_template && !d_.is_inline && !d_.is_constant && !d_.is_static;
    } else if (d_.is_friend) {
      d_.kind = Kind::type;  // `friend X;`
    } else {
      classify_variable();
    }
  }

  DeclarationReader& reader_;  // NOLINT(cppcoreguidelines-avoid-const-or-ref-data-members)
  const Tokens& t_;            // NOLINT(cppcoreguidelines-avoid-const-or-ref-data-members)
  Index limit_;
  bool in_class_;
  Declaration d_;

  // The last name that was read.
  Index chain_at_ = 0;
  Index name_at_ = 0;
  Index arguments_at_ = 0;
  Index name_end_ = 0;
  Word literal_suffix_ = 0;

  int declarators_ = 0;
  bool is_lost_ = false;
  bool is_instantiation_ = false;
  bool is_typedef_ = false;
  bool is_extern_ = false;
  bool is_pointer_ = false;
  bool is_void_ = false;
  bool is_defined_ = false;
  bool has_type_ = false;       // defines or declares a class or an enumeration
  bool has_plain_type_ = true;  // a number, which has no constructor
  bool has_tail_ = false;       // a word such as `const` or a body follows the parameters
  bool has_initialiser_ = false;
  bool has_call_ = false;  // in the initialiser
};

DeclarationReader::DeclarationReader(const Tokens& tokens)
    : tokens_(&tokens),
      is_template_(tokens.word_count()),
      is_type_(tokens.word_count()),
      may_run_code_(tokens.word_count()) {
  for (const std::string_view built_in :
       {"static_cast", "const_cast", "reinterpret_cast", "dynamic_cast", "__make_integer_seq",
        "__type_pack_element", "__builtin_common_type"})
    is_template_[tokens.find(built_in)] = true;
  // Template parameters that are templates: `template <class> class Name`, and then `,`, `>` or `=`.
  const Word class_word = tokens.find("class");
  const Word typename_word = tokens.find("typename");
  for (Index at = 2; at < tokens.end(); ++at)
    if (tokens.word(at - 2) == '>' &&
        (tokens.word(at - 1) == class_word || tokens.word(at - 1) == typename_word) && tokens.is_name(at) &&
        is_one_of(tokens[at + 1], {",", ">", "="}))
      is_template_[tokens.word(at)] = true;
}

Declaration DeclarationReader::read(Index at, Index limit, bool in_class) {
  Declaration declaration = Head(*this, at, limit, in_class).read();
  for (const Word name : declaration.names) {
    if (declaration.is_template) is_template_[name] = true;
    if (name != declaration.tag && declaration.kind != Kind::alias) continue;
    is_type_[name] = true;
    const bool is_only_declared = declaration.kind == Kind::type && declaration.body_at == 0;
    if (!may_run_code_[name] && !declaration.is_enumeration && !is_only_declared)
      may_run_code_[name] =
          !is_plain(declaration.target_at != 0 ? declaration.target_at : at, declaration.end) ||
          declaration.is_template;
  }
  return declaration;
}

// Whether the tokens could stand in a C header, where no type has a constructor or a destructor.
bool DeclarationReader::is_plain(Index at, Index end) const {
  const Tokens& t = *tokens_;
  const auto is_field = [&](Index name) {
    return t[name + 1] == ";" && name + 2 < end && t[name - 1] != "::";
  };
  for (at = after_attributes(at); at < end; at = after_attributes(at + 1)) {
    const bool is_function = t.is_name(at) && t[at + 1] == "(" && t[at + 2] != "*";
    const bool has_bases = t[at] == ":" && t.kind(at + 1) != WordKind::number;
    if (is_function || has_bases || is_one_of(t[at], {"<", "=", "operator", "decltype"})) return false;
    if (may_run_code_[t.word(at)] && t[at + 1] != "*" && !is_field(at)) return false;
  }
  return true;
}

// Among template arguments, `<` after anything but a template compares.
bool DeclarationReader::opens_arguments(Index at) const {
  const Tokens& t = *tokens_;
  return t[at] == "<" && (is_template_[t.word(at - 1)] || t[at - 1] == "template" || t[at - 2] == "template");
}

Index DeclarationReader::after_angles(Index at) const {
  const Tokens& t = *tokens_;
  int depth = 1;
  for (++at; !is_one_of(t[at], {";", ")", "]", "}"}); at = t.after(at)) {
    if (opens_arguments(at)) ++depth;
    if (t[at] == ">" && --depth == 0) return at + 1;
  }
  return 0;
}

Index DeclarationReader::after_attributes(Index at) const {
  const Tokens& t = *tokens_;
  for (;;) {
    if (t.kind(at) == WordKind::attribute && t[at + 1] == "(")
      at = t.after(at + 1);
    else if (t[at] == "[" && t[at + 1] == "[")
      at = t.after(at);
    else if (t.kind(at) == WordKind::pragma || t[at] == "__extension__")
      ++at;
    else
      return at;
  }
}

std::vector<std::pair<Index, Index>> DeclarationReader::items_of(Index at) const {
  const Tokens& t = *tokens_;
  const Index end = t[at] == "<" ? after_angles(at) : t.after(at);
  std::vector<std::pair<Index, Index>> items;
  for (Index first = ++at; at < end;) {
    if (t[at] == "," || at + 1 == end) {
      items.emplace_back(first, at);
      first = at + 1;
    }
    at = opens_arguments(at) ? after_angles(at) : t.after(at);
    if (at == 0) return {};
  }
  return items;
}

}  // namespace gpuwheel::slim
