#include "slim/conditions.h"

#include <algorithm>

#include "base/lists.h"

namespace gpuwheel::slim {
namespace {

constexpr int longest_alias_chain = 6;

bool is_template_parameter(const Tokens& t, const Piece& piece, Word name) {
  for (Index at = piece.begin; at < piece.head_at; ++at)
    if (t.word(at) == name && is_one_of(t[at + 1], {",", ">", "="})) return true;
  return false;
}

// What the type from `at` on needs. The first condition is that of its outermost class. A type that is not
// plainly a class, or a pointer or a reference to one, needs nothing.
class TypeConditions {
 public:
  explicit TypeConditions(const Outline& outline) : outline_(&outline) {}

  std::vector<Condition> of(const Piece& piece, Index at, Index end, int depth) const {
    const Tokens& t = outline_->tokens;
    while (is_one_of(t[at], {"const", "volatile", "struct", "class", "enum", "typedef"})) ++at;
    const Index first = t[at] == "::" ? at + 1 : at;
    if (depth > longest_alias_chain || !t.is_name(first) || is_template_parameter(t, piece, t.word(first)))
      return {};
    const auto [name_at, entities] = outline_->entities_named(at, piece.space);
    const bool has_arguments = t[name_at + 1] == "<";
    Index rest = has_arguments ? outline_->reader.after_angles(name_at + 1) : name_at + 1;
    if (entities.empty() || rest == 0) return {};
    if (t[rest] == "::" && !has_arguments && std::ranges::all_of(entities, [&](Index entity) {
          return has_inner_class(entity, t.word(rest + 1));
        }))
      rest += 2;
    for (; rest < end; rest = outline_->reader.after_attributes(rest + 1))
      if (!t.is_name(rest) && !is_one_of(t[rest], {"&", "&&", "*", "const", "volatile", ";"})) return {};

    std::vector<Condition> conditions(1);
    bool is_alias = false;
    for (const Index entity : entities)
      if (!add_classes(entity, conditions[0], is_alias, depth)) return {};
    // An alias may ignore its arguments, as `void_t` does.
    if (has_arguments && !is_alias)
      for (const auto& [from, to] : outline_->reader.items_of(name_at + 1))
        append(conditions, of(piece, from, to, depth + 1));
    return conditions;
  }

 private:
  // Returns false when the entity may be something else than a class.
  bool add_classes(Index number, Condition& classes, bool& is_alias, int depth) const {
    const Entity& entity = outline_->entities[number];
    const Piece& first = outline_->pieces[entity.pieces.front()];
    if (first.tag == entity.name) {
      classes.push_back(number);
      return true;
    }
    if (first.target_at == 0 || first.names.size() != 1) return false;
    // `nullptr` gives a pointer without any class.
    for (Index at = first.target_at; at < first.end; ++at)
      if (outline_->tokens[at] == "*") return false;
    is_alias = is_alias || first.kind != Piece::Kind::import || imports_an_alias(first);
    const std::vector<Condition> target = of(first, first.target_at, first.end, depth + 1);
    if (!target.empty()) append(classes, target.front());
    return !target.empty();
  }

  // An inner class such as `thread::id` needs the outer one. An inner alias may stand for anything.
  bool has_inner_class(Index entity, Word name) const {
    const std::vector<Piece>& pieces = outline_->pieces;
    for (const Index outer : outline_->entities[entity].pieces)
      for (Index member = outer + 1; member < pieces[outer].next; member = pieces[member].next)
        if (pieces[member].tag == name && pieces[member].kind == Piece::Kind::type &&
            !pieces[member].is_friend)
          return true;
    return false;
  }

  bool imports_an_alias(const Piece& import) const {
    return std::ranges::any_of(outline_->entities_named(import.target_at, import.space).second,
                               [&](Index number) {
                                 const Entity& entity = outline_->entities[number];
                                 return outline_->pieces[entity.pieces.front()].tag != entity.name;
                               });
  }

  const Outline* outline_;
};

using Range = std::pair<Index, Index>;

// The name of the type's outermost template, such as `vector`; 0 when it has none.
Index template_name_of(const Tokens& t, Range type) {
  for (Index at = type.first; at < type.second; ++at)
    if (t[at + 1] == "<") return at;
  return 0;
}

// No conversion can give a `Stream&`.
bool is_mutable_reference(const Tokens& t, Range type) {
  const Index last = t.is_name(type.second - 1) ? type.second - 2 : type.second - 1;
  return t[last] == "&" && t[type.first] != "const" && t[last - 1] != "const";
}

bool mentions(const Tokens& t, Range range, Word name) {
  for (Index at = range.first; at < range.second; ++at)
    if (t.word(at) == name) return true;
  return false;
}

// Nothing is deduced from `typename T::value_type`.
bool is_dependent_name(const Tokens& t, Range type) {
  Index last = type.second - 1;
  while (last > type.first && !(t.is_name(last) && t[last - 1] == "::") && t[last] != ">") --last;
  return t[t[type.first] == "const" ? type.first + 1 : type.first] == "typename" && t[last] != ">";
}

// The template parameter that only an argument of this parameter's class can give, as T in
// `f(const vector<T>&)`. Deduction tries no conversion. 0 when there is none.
Index deduced_only_from(const Outline& outline, const Piece& piece, const std::vector<Range>& parameters,
                        Range type) {
  const Tokens& t = outline.tokens;
  const Index name = template_name_of(t, type);
  if (name == 0) return 0;
  Index found = 0;
  for (const auto& [at, end] : outline.reader.items_of(name + 1)) {
    const Word word = t.word(at);
    const bool is_pack = end == at + 2 && t[at + 1] == "...";
    if ((end != at + 1 && !is_pack) || !is_template_parameter(t, piece, word)) continue;
    bool has_other_source = false;
    for (Index i = piece.begin; i < piece.head_at; ++i)
      has_other_source = has_other_source || (t.word(i) == word && t[i + 1] == "=");
    for (const Range& other : parameters)
      has_other_source = has_other_source || (mentions(t, other, word) && !is_dependent_name(t, other) &&
                                              t.word(template_name_of(t, other)) != t.word(name));
    if (!has_other_source && (found == 0 || is_pack)) found = at;
  }
  return found;
}

// Whether a value of another type can become one of this class unasked.
bool converts_implicitly(const Outline& outline, const Entity& entity) {
  const Tokens& t = outline.tokens;
  const auto converts = [&](const Piece& member) {
    // Either may hide a constructor.
    if (member.kind == Piece::Kind::import) return true;
    if (member.kind == Piece::Kind::other) return mentions(t, {member.begin, member.end}, entity.name);
    if (member.kind != Piece::Kind::function || t.word(member.name_at) != entity.name) return false;
    for (Index at = member.head_at; at < member.name_at; ++at)
      if (t[at] == "~" || (t[at] == "explicit" && t[at + 1] != "(")) return false;
    const std::vector<Range> parameters = outline.reader.items_of(member.parameters_at);
    if (parameters.empty()) return true;
    const auto [first, end] = parameters[0];
    const Index type = t[first] == "const" ? first + 1 : first;
    if (first == end || (t.word(type) == entity.name && t[type + 1] != "::" && !member.is_template))
      return false;
    return parameters.size() == 1 || mentions(t, parameters[1], '=') ||
           mentions(t, parameters[1], t.find("..."));
  };
  return std::ranges::any_of(entity.pieces, [&](Index number) {
    const Piece& piece = outline.pieces[number];
    for (Index member = number + 1; member < piece.next; member = outline.pieces[member].next)
      if (converts(outline.pieces[member])) return true;
    return false;
  });
}

}  // namespace

Conditions conditions_of(const Outline& outline, const Piece& piece) {
  const Tokens& t = outline.tokens;
  const TypeConditions of_types(outline);
  Conditions conditions;
  if (piece.arguments_at != 0)
    for (const auto& [from, to] : outline.reader.items_of(piece.arguments_at))
      append(conditions.always, of_types.of(piece, from, to, 0));
  // Inside a class, a name in a parameter may be a member's, and a definition must go with its declaration.
  if (piece.kind != Piece::Kind::function || piece.is_member || piece.arguments_at != 0) return conditions;
  const std::vector<Range> parameters = outline.reader.items_of(piece.parameters_at);
  for (const Range& type : parameters) {
    const std::vector<Condition> needed = of_types.of(piece, type.first, type.second, 0);
    if (needed.empty()) continue;
    if (piece.is_operator || is_mutable_reference(t, type)) {
      append(conditions.always, needed);
    } else if (const Index deduced = deduced_only_from(outline, piece, parameters, type); deduced != 0) {
      append(t[deduced + 1] == "..." ? conditions.always : conditions.if_called_plainly, needed);
    } else if (!mentions(t, type, '*') && std::ranges::none_of(needed.front(), [&](Index entity) {
                 return converts_implicitly(outline, outline.entities[entity]);
               })) {
      append(conditions.if_called_plainly, needed);
    }
  }
  return conditions;
}

bool project_converts_to_any_class(const Outline& outline) {
  const Tokens& t = outline.tokens;
  return std::ranges::any_of(outline.pieces, [&](const Piece& piece) {
    if (piece.origin != Origin::project || !piece.is_operator || !piece.is_template) return false;
    const Index type = piece.name_at + (t[piece.name_at + 1] == "const" ? 2 : 1);
    return t.is_name(type) && is_template_parameter(t, piece, t.word(type));
  });
}

TriedOperators operators_tried_out(const Outline& outline) {
  const Tokens& t = outline.tokens;
  TriedOperators tried{std::vector<bool>(t.word_count()), {}};
  for (const Piece& piece : outline.pieces) {
    if (piece.origin != Origin::project || !piece.is_template) continue;
    // Only the head of a template can fail without an error, and a `requires` anywhere.
    for (Index at = piece.begin; at < piece.end; ++at) {
      const bool is_in_head = piece.body_at == 0 || at < piece.body_at;
      if (t[at] != "requires" && (!is_in_head || !is_one_of(t[at], {"decltype", "sizeof"}))) continue;
      merge_into(tried.in_sight, outline.namespaces.around(piece.space, t.end()));
      Index end = t.after(at + 1);
      if (t[at] == "requires" && t[end] == "{") end = t.after(end);
      for (Index inner = at + 1; inner < end; ++inner) {
        const bool has_operand = t[inner - 1] == ")" || t[inner - 1] == "}" || t[at] == "requires" ||
                                 (t.is_name(inner - 1) && !is_one_of(t[inner], {"<", ">", "&"}));
        if (has_operand || t[inner + 1] == "(" || t[inner + 1] == "std") tried.symbols[t.word(inner)] = true;
      }
    }
  }
  return tried;
}

}  // namespace gpuwheel::slim
