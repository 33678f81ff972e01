#include "slim/reach.h"

#include <algorithm>
#include <utility>

#include "slim/conditions.h"
#include "slim/hiding.h"
#include "slim/uses.h"

namespace gpuwheel::slim {
namespace {

// Names that a compiler looks up by itself: for braces, typeid, new, structured bindings, `for` over a range,
// comparisons, coroutines, and the launch of a kernel.
constexpr std::string_view implicit_in_std =
    "initializer_list type_info align_val_t nothrow_t destroying_delete_t bad_alloc tuple_size tuple_element "
    "strong_ordering weak_ordering partial_ordering coroutine_traits coroutine_handle source_location size_t "
    "byte move forward hipLaunchKernel hipLaunchKernel_spt hipConfigureCall __hipPushCallConfiguration "
    "cudaLaunchKernel cudaConfigureCall __cudaPushCallConfiguration dim3 _GUID";
constexpr std::string_view implicit_calls = "operator begin end get";
constexpr std::string_view implicit_members =
    "value type less equal equivalent greater unordered __impl promise_type from_address address "
    "get_return_object get_return_object_on_allocation_failure initial_suspend final_suspend return_void "
    "return_value yield_value unhandled_exception await_transform await_ready await_suspend await_resume";

// Whether nothing but its name can lead to a member.
bool is_found_by_name(const Outline& outline, const Piece& member) {
  if (member.names.size() != 1 || member.is_forced || member.runs_code) return false;
  switch (member.kind) {
    case Piece::Kind::function:
      return !member.is_unnamed_member && !outline.is_virtual[member.names.front()];
    case Piece::Kind::type:
      return !member.is_enumeration;
    case Piece::Kind::alias:
      return true;
    case Piece::Kind::variable:
      return member.is_qualified() || (member.is_static && (member.is_constant || member.is_template));
    default:
      return false;
  }
}

// A function that needs an object can only be called, or named with its class.
bool is_method(const Outline& outline, const Piece& member) {
  return member.kind == Piece::Kind::function && !member.is_friend &&
         !outline.is_static[member.names.front()];
}

// Whether declaration_of_name() can stand for the piece.
bool has_a_plain_name(const Outline& outline, const Piece& piece) {
  const Tokens& t = outline.tokens;
  if (piece.kind != Piece::Kind::function || piece.parameters_at == 0) return false;
  return piece.is_operator ? t.kind(piece.name_at + 1) == WordKind::symbol : t.is_name(piece.name_at);
}

class Search : private UseSink {
 public:
  Search(const Outline& outline, const Start& start, bool looks_up_late)
      : outline_(&outline),
        start_(&start),
        looks_up_late_(looks_up_late),
        reached_{PieceSet(outline.pieces.size()), start.only_named,
                 std::vector<Index>(outline.pieces.size())},
        is_offered_(outline.pieces.size()),
        is_only_hiding_(outline.pieces.size()),
        is_awake_(outline.entities.size()),
        is_offered_whole_(outline.entities.size()),
        is_taken_(outline.entities.size()),
        is_named_(outline.tokens.word_count()),
        is_method_named_(outline.tokens.word_count()),
        is_called_(outline.tokens.word_count()),
        is_used_in_any_way_(outline.tokens.word_count()),
        has_template_arguments_(outline.tokens.word_count()),
        is_instantiated_(outline.tokens.word_count()),
        tried_(operators_tried_out(outline)),
        is_associated_(outline.namespaces.size()),
        functions_in_(outline.namespaces.size()),
        waiting_for_name_(outline.tokens.word_count()),
        waiting_for_call_(outline.tokens.word_count()),
        entities_of_(outline.pieces.size()) {
    reached_.only_named.resize(outline.pieces.size());
    for (Index number = 0; number < outline.entities.size(); ++number) {
      const Entity& entity = outline.entities[number];
      if (entity.is_function) functions_in_[entity.space].push_back(number);
      for (const Index piece : entity.pieces) entities_of_[piece].push_back(number);
    }
    for (const Piece& piece : outline.pieces)
      if (piece.kind == Piece::Kind::instantiation) is_instantiated_[piece.tag] = piece.tag != 0;
  }

  Reached run(const PieceSet& roots) {
    for (current_ = 0; current_ < roots.size(); ++current_)
      if (roots[current_]) keep(current_);
    current_ = 0;
    use_implicit_names();
    do {
      for (; followed_ < pending_.size(); ++followed_) follow(pending_[followed_]);
      keep_those_whose_conditions_hold();
      if (followed_ == pending_.size()) keep_those_that_hide();
    } while (followed_ < pending_.size());
    drop_empty_imports(*outline_, reached_.pieces);
    return std::move(reached_);
  }

 private:
  struct Conditional {
    Index piece;
    Index cause;
    Conditions conditions;
  };

  void use_implicit_names() {
    const Tokens& t = outline_->tokens;
    const Namespaces& namespaces = outline_->namespaces;
    NamespaceSet standard = namespaces.inside(Namespaces::global, 0);
    for (const Index space : namespaces.find(t.find("std"), standard))
      merge_into(standard, namespaces.inside(space, 0));
    for (const std::string& name : split(implicit_in_std, " ")) use({t.find(name), &standard, t.end()});
    for (const std::string& name : split(implicit_calls, " "))
      use({.name = t.find(name),
           .may_be_a_method = true,
           .finds_by_arguments = true,
           .form = name == "get" ? Use::Form::with_template_arguments : Use::Form::plain_call});
    for (const std::string& name : split(implicit_members, " "))
      use({.name = t.find(name), .may_be_a_method = true});
    use({t.find("operator"), &standard, t.end()});
    for (const Directive& directive : t.directives()) {
      if (directive.is_marker) continue;
      const Strings words = words_of_pragma(t.text_of(directive));
      if (!words.empty() && is_one_of(words[0], {"intrinsic", "function", "weak", "redefine_extname", "omp"}))
        find_uses_in_pragma(*outline_, t.text_of(directive), *this);
    }
  }

  void keep(Index piece) {
    if (is_only_hiding_[piece])
      is_only_hiding_[piece] = reached_.only_named[piece] = reached_.pieces[piece] = false;
    if (reached_.pieces[piece]) return;
    reached_.pieces[piece] = true;
    reached_.causes[piece] = current_;
    pending_.push_back(piece);
  }

  // The piece's entity or class is needed. The piece itself may still need its name used, or other classes.
  void offer(Index number) {
    const Piece& piece = outline_->pieces[number];
    if (is_offered_[number]) return;
    is_offered_[number] = true;
    const bool is_optional = piece.is_member && is_found_by_name(*outline_, piece) && !is_kept_whole(number);
    const Word name = is_optional ? piece.names.front() : 0;
    if (is_optional && is_method(*outline_, piece) && !is_method_named_[name])
      waiting_for_call_[name].push_back(number);
    else if (is_optional && !is_named_[name])
      waiting_for_name_[name].push_back(number);
    else
      keep_if_conditions_hold(number);
  }

  // An explicit instantiation and dllexport emit every member.
  bool is_kept_whole(Index member) const {
    for (const Index entity : entities_of_[member])
      if (is_instantiated_[outline_->entities[entity].name]) return true;
    for (Index number = member;; number = outline_->pieces[number].owner) {
      const Piece& piece = outline_->pieces[number];
      if (piece.origin == Origin::project || piece.is_forced || is_instantiated_[piece.tag]) return true;
      if (piece.owner == number) return false;
    }
  }

  void keep_if_conditions_hold(Index number) {
    const Piece& piece = outline_->pieces[number];
    Conditions conditions;
    if (piece.owner == number) conditions = conditions_of(*outline_, piece);
    if (conditions.always.empty() && conditions.if_called_plainly.empty())
      keep(number);
    else
      conditionals_.push_back({number, current_, std::move(conditions)});
  }

  // The template sees the operator, or finds it through an operand of the operator's own namespace.
  bool can_be_tried_out(const Piece& piece, const Conditions& conditions) const {
    if (!piece.is_operator || piece.is_template || !tried_.symbols[outline_->tokens.word(piece.name_at + 1)])
      return false;
    for (const Condition& condition : conditions.always)
      for (const Index entity : condition)
        if (is_awake_[entity] && outline_->entities[entity].space == piece.space) return true;
    return holds(tried_.in_sight, piece.space);
  }

  void keep_those_whose_conditions_hold() {
    std::erase_if(conditionals_, [&](const Conditional& conditional) {
      const auto is_met = [&](const Condition& condition) {
        return std::ranges::any_of(condition, [&](Index entity) { return is_awake_[entity]; });
      };
      const Piece& piece = outline_->pieces[conditional.piece];
      const bool can_fit = std::ranges::all_of(conditional.conditions.always, is_met) &&
                           (!is_only_called_plainly(conditional.piece) ||
                            std::ranges::all_of(conditional.conditions.if_called_plainly, is_met));
      if (!can_fit && !can_be_tried_out(piece, conditional.conditions)) return false;
      current_ = conditional.cause;
      keep(conditional.piece);
      return true;
    });
  }

  void keep_those_that_hide() {
    std::vector<Index> waiting;
    waiting.reserve(conditionals_.size());
    for (const Conditional& conditional : conditionals_) waiting.push_back(conditional.piece);
    for (const Index piece : needed_for_hiding(*outline_, reached_.pieces, waiting)) {
      current_ = piece;
      keep(piece);
      if (!reached_.only_named[piece] && has_a_plain_name(*outline_, outline_->pieces[piece]))
        is_only_hiding_[piece] = reached_.only_named[piece] = true;
    }
  }

  // torch declares `struct _object;` itself, and looks inside only through functions of Python's.
  // Leaving the definition out lets one object serve every Python.
  bool is_unseen_python_class(const Entity& entity, Index number) const {
    const Piece& piece = outline_->pieces[number];
    const Piece& user = outline_->pieces[current_];
    return piece.origin == Origin::python && (piece.tag == entity.name || piece.kind == Piece::Kind::alias) &&
           !piece.is_template && !piece.is_specialisation && user.origin == Origin::library &&
           outline_->pieces[entity.pieces.front()].origin == Origin::library;
  }

  void wake(Index number) {
    if (is_offered_whole_[number]) return;
    is_awake_[number] = is_offered_whole_[number] = true;
    const Entity& entity = outline_->entities[number];
    for (const Index piece : entity.pieces)
      if (is_unseen_python_class(entity, piece))
        is_offered_whole_[number] = false;
      else
        offer(piece);
  }

  void use(const Use& use) override {
    if (use.name == 0) return;
    if (!use.is_suffix) name_members(use);
    is_called_[use.name] = is_called_[use.name] || use.finds_by_arguments;
    if (use.form == Use::Form::with_braces) is_used_in_any_way_[use.name] = true;
    if (use.form == Use::Form::with_template_arguments) has_template_arguments_[use.name] = true;
    for (const Index number : outline_->entities_by_name[use.name]) {
      const Entity& entity = outline_->entities[number];
      // Argument-dependent lookup finds a function in the namespace of any class that is kept.
      const bool is_found_by_arguments =
          use.finds_by_arguments && entity.is_function && is_associated_[entity.space];
      const bool is_in_sight = use.among != nullptr && holds(*use.among, entity.space) &&
                               entity.first_token < use.horizon && (entity.is_type || !use.needs_a_type);
      if (!(is_found_by_arguments || is_in_sight) || (!use.is_suffix && is_literal_operator(entity)))
        continue;
      if (use.form == Use::Form::no_call && entity.is_function) note_taken(number);
      wake(number);
    }
  }

  // A using-declaration hands the use on to functions of other namespaces.
  void note_taken(Index number) {
    if (is_taken_[number]) return;
    is_taken_[number] = true;
    const Entity& entity = outline_->entities[number];
    for (const Index piece : entity.pieces)
      if (outline_->pieces[piece].kind == Piece::Kind::import) is_used_in_any_way_[entity.name] = true;
  }

  bool is_only_called_plainly(Index number) const {
    const Piece& piece = outline_->pieces[number];
    const Word name = piece.names.front();
    if (converts_to_any_class_ && !piece.is_template) return false;
    return !is_used_in_any_way_[name] && !(piece.is_template && has_template_arguments_[name]) &&
           std::ranges::none_of(entities_of_[number], [&](Index entity) { return is_taken_[entity]; });
  }

  bool is_literal_operator(const Entity& entity) const {
    return std::ranges::all_of(entity.pieces, [&](Index number) {
      const Piece& piece = outline_->pieces[number];
      return !piece.is_operator && outline_->tokens[piece.name_at] == "operator";
    });
  }

  void name_members(const Use& use) {
    is_named_[use.name] = true;
    is_method_named_[use.name] = is_method_named_[use.name] || use.may_be_a_method;
    for (const Index piece : std::exchange(waiting_for_name_[use.name], {})) keep_if_conditions_hold(piece);
    if (!use.may_be_a_method) return;
    for (const Index piece : std::exchange(waiting_for_call_[use.name], {})) keep_if_conditions_hold(piece);
  }

  void associate(Index space) {
    if (is_associated_[space]) return;
    for (const Index other : outline_->namespaces.associated_with(space)) {
      is_associated_[other] = true;
      for (const Index entity : functions_in_[other])
        if (is_called_[outline_->entities[entity].name] && !is_literal_operator(outline_->entities[entity]))
          wake(entity);
    }
  }

  void follow(Index number) {
    current_ = number;
    const Piece& piece = outline_->pieces[number];
    for (const Index entity : entities_of_[number]) wake(entity);
    if (reached_.only_named[number]) return;
    // A function whose type is deduced may return a lambda or a local class.
    const bool has_a_class = piece.kind == Piece::Kind::function ? piece.is_deduced : piece.body_at != 0;
    if (has_a_class || piece.tag != 0 || piece.is_enumeration || piece.origin == Origin::project)
      associate(piece.space);
    find_uses(*outline_, number, start_->hollow[number] ? piece.body_at : piece.end, looks_up_late_, *this);
    for (Index member = number + 1; member < piece.next; member = outline_->pieces[member].next)
      if (outline_->pieces[member].kind != Piece::Kind::assertion || piece.origin == Origin::project)
        offer(member);
  }

  const Outline* outline_;
  const Start* start_;
  bool looks_up_late_;
  Reached reached_;
  std::vector<Index> pending_;
  std::size_t followed_ = 0;
  Index current_ = 0;
  PieceSet is_offered_;
  PieceSet is_only_hiding_;  // so far; a call may yet turn out to fit
  // By entity.
  std::vector<bool> is_awake_;
  std::vector<bool> is_offered_whole_;
  std::vector<bool> is_taken_;  // named without a call, as in `&f`
  // By word.
  std::vector<bool> is_named_;
  std::vector<bool> is_method_named_;
  std::vector<bool> is_called_;
  std::vector<bool> is_used_in_any_way_;
  std::vector<bool> has_template_arguments_;
  std::vector<bool> is_instantiated_;
  TriedOperators tried_;
  bool converts_to_any_class_ = project_converts_to_any_class(*outline_);
  // By namespace.
  std::vector<bool> is_associated_;
  std::vector<std::vector<Index>> functions_in_;

  std::vector<std::vector<Index>> waiting_for_name_;  // members, by word
  std::vector<std::vector<Index>> waiting_for_call_;
  std::vector<std::vector<Index>> entities_of_;  // by piece
  std::vector<Conditional> conditionals_;
};

}  // namespace

bool has_own_effect(const Outline& outline, const Piece& piece) {
  if (piece.kind == Piece::Kind::other || piece.kind == Piece::Kind::instantiation) return true;
  if (piece.is_unattached || piece.runs_code) return true;
  if (piece.is_template) return false;
  // The host registers each device variable, also one that only the text for the device names, such as the
  // tables of cuRAND. A constant object such as `thrust::seq` has no data.
  if (piece.kind == Piece::Kind::variable && piece.is_on_device && !piece.is_constant &&
      (!piece.is_const || outline.tokens[piece.name_at + 1] == "["))
    return true;
  const bool is_defined = piece.kind != Piece::Kind::function || piece.body_at != 0;
  // On Windows, Python's headers declare a function of Python's own as exported.
  if (!is_defined && piece.origin == Origin::python) return false;
  return piece.is_forced || (piece.is_kernel && is_defined) ||
         (piece.is_exported && !outline.namespaces.is_unnamed(piece.space));
}

Start start_of(const Outline& outline) {
  PieceSet roots(outline.pieces.size());
  for (Index number = 0; number < roots.size(); number = outline.pieces[number].next) {
    const Piece& piece = outline.pieces[number];
    roots[number] = piece.origin == Origin::project || has_own_effect(outline, piece);
  }
  return {roots, PieceSet(roots.size())};
}

std::string declaration_of_name(const Outline& outline, Index function) {
  const Piece& piece = outline.pieces[function];
  if (piece.is_specialisation || piece.is_qualified()) return {};
  std::string name;
  for (Index at = piece.name_at; at == piece.name_at || (piece.is_operator && at < piece.parameters_at); ++at)
    name += outline.tokens[at];
  // A class may not declare a member twice, so each has another parameter.
  const bool is_unary = is_one_of(name, {"operator!", "operator~", "operator++", "operator--"});
  return fmt::format("{}{}{}(struct gpuwheel_fits_no_call&{});", piece.is_template ? "template <class> " : "",
                     piece.is_unnamed_member && piece.is_member ? "" : "void ", name,
                     is_unary ? "" : fmt::format(", char (&)[{}]", 1 + function - piece.owner));
}

Reached reach(const Outline& outline, const Start& start, bool looks_up_late) {
  return Search(outline, start, looks_up_late).run(start.roots);
}

}  // namespace gpuwheel::slim
