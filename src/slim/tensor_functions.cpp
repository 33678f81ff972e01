#include "slim/tensor_functions.h"

#include <algorithm>
#include <utility>

#include "slim/device_roots.h"
#include "slim/uses.h"

namespace gpuwheel::slim {
namespace {

class TensorTypes : private UseSink {
 public:
  TensorTypes(const Outline& outline, const PieceSet& among)
      : outline_(&outline),
        is_tensor_(outline.entities.size()),
        is_tensors_name_(outline.tokens.word_count()) {
    const Tokens& t = outline.tokens;
    const std::vector<Index> spaces =
        outline.namespaces.find(t.find("at"), outline.namespaces.inside(Namespaces::global, 0));
    for (const Index number : outline.entities_by_name[t.find("TensorBase")])
      if (std::ranges::count(spaces, outline.entities[number].space) != 0) add(number);
    // An alias may name a class before that class is defined.
    for (bool has_grown = true; std::exchange(has_grown, false);)
      for (Index number = 0; number < is_tensor_.size(); ++number) {
        const Entity& entity = outline.entities[number];
        const auto holds_one = [&](Index piece) { return among[piece] && is_or_holds_a_tensor(piece); };
        if (is_tensor_[number] || !entity.is_type || std::ranges::none_of(entity.pieces, holds_one)) continue;
        add(number);
        has_grown = true;
      }
  }

  // In the piece's own tokens up to `end`.
  bool are_named_by(Index number, Index end) {
    bool may_name = false;
    for (Index at = outline_->pieces[number].begin; at < end && !may_name; ++at)
      may_name = is_tensors_name_[outline_->tokens.word(at)];
    found_ = false;
    if (may_name) find_uses(*outline_, number, end, false, *this);
    return found_;
  }

  bool has_one_among(const PieceSet& pieces) const {
    for (Index number = 0; number < is_tensor_.size(); ++number)
      if (is_tensor_[number] &&
          std::ranges::any_of(outline_->entities[number].pieces, [&](Index piece) { return pieces[piece]; }))
        return true;
    return false;
  }

 private:
  void add(Index entity) {
    is_tensor_[entity] = true;
    is_tensors_name_[outline_->entities[entity].name] = true;
  }

  bool is_or_holds_a_tensor(Index number) {
    const std::vector<Piece>& pieces = outline_->pieces;
    const Piece& piece = pieces[number];
    if (piece.kind == Piece::Kind::function || piece.is_specialisation) return false;
    for (Index member = number + 1; member < piece.next; member = pieces[member].next)
      if (pieces[member].kind == Piece::Kind::variable && are_named_by(member, pieces[member].end))
        return true;
    return are_named_by(number, piece.body_at != 0 ? piece.body_at : piece.end);
  }

  void use(const Use& use) override {
    if (use.among == nullptr) return;
    for (const Index number : outline_->entities_by_name[use.name])
      found_ = found_ || (is_tensor_[number] && holds(*use.among, outline_->entities[number].space));
  }

  const Outline* outline_;
  std::vector<bool> is_tensor_;        // by entity
  std::vector<bool> is_tensors_name_;  // by word
  bool found_ = false;
};

bool prints_to_a_stream(const Tokens& t, const Piece& piece) {
  if (!piece.is_operator || piece.is_member || t[piece.name_at + 1] != "<<") return false;
  const Index type = piece.parameters_at + 1;
  return t[type] == "std" && t[type + 2] == "ostream" && !mentions_the_device(t, piece);
}

// By word: the project's code has it in an operand that is not evaluated, where a template may ask whether a
// call is possible.
std::vector<bool> words_that_may_be_tried(const Outline& outline) {
  const Tokens& t = outline.tokens;
  std::vector<bool> is_tried(t.word_count());
  for (Index number = 0; number < outline.pieces.size(); number = outline.pieces[number].next) {
    const Piece& piece = outline.pieces[number];
    for (Index at = piece.begin; at < piece.end && piece.origin == Origin::project; ++at) {
      if (!is_one_of(t[at], {"decltype", "sizeof", "noexcept", "requires", "typeof", "__typeof__"})) continue;
      if (t[at] == "noexcept" && t[at + 1] != "(") continue;
      Index end = t.after(at + 1);
      if (t[at] == "requires" && t[end] == "{") end = t.after(end);
      for (Index inside = at + 1; inside < end; ++inside) is_tried[t.word(inside)] = true;
    }
  }
  return is_tried;
}

// Of a class's members, only a constructor can lose its declaration: the others are kept because some code
// names them. A default argument or a pointer lets a caller do without a tensor, and `= delete` has a bearing
// on the layout of the class.
bool is_constructor_that_needs_its_arguments(const Tokens& t, const Piece& piece) {
  if (!piece.is_unnamed_member || piece.is_operator || t[piece.name_at - 1] == "~") return false;
  for (Index at = piece.parameters_at; at < t.after(piece.parameters_at); ++at)
    if (is_one_of(t[at], {"=", "*"})) return false;
  return !is_one_of(t[piece.end - 2], {"default", "delete"});
}

PieceSet tensor_functions(const Outline& outline, const PieceSet& among, TensorTypes& types) {
  const Tokens& t = outline.tokens;
  const std::vector<bool> is_for_device = names_declared_for_device(outline);
  const std::vector<bool> is_tried = words_that_may_be_tried(outline);
  PieceSet found(among.size());
  for (Index number = 0; number < among.size(); ++number) {
    const Piece& piece = outline.pieces[number];
    if (!among[number] || piece.kind != Piece::Kind::function || piece.parameters_at == 0) continue;
    if (prints_to_a_stream(t, piece)) {
      found[number] = !is_tried[t.find("<<")];
      continue;
    }
    // Device code may call a constexpr function.
    const bool must_stay =
        piece.is_constant || piece.is_operator || piece.is_friend || !t.is_name(piece.name_at) ||
        (piece.is_member ? !is_constructor_that_needs_its_arguments(t, piece)
                         : is_tried[t.word(piece.name_at)]) ||
        (piece.body_at != 0 && is_for_device[piece.names.front()] && piece.origin == Origin::project);
    found[number] = !must_stay && types.are_named_by(number, t.after(piece.parameters_at)) &&
                    !mentions_the_device(t, piece);
  }
  return found;
}

}  // namespace

Reached reach_without_tensor_functions(const Outline& outline, Start start, const PieceSet& among,
                                       bool looks_up_late) {
  TensorTypes types(outline, among);
  start.only_named = tensor_functions(outline, among, types);
  Reached reached = reach(outline, start, looks_up_late);
  if (!types.has_one_among(reached.pieces)) return reached;
  // With a tensor at hand, device code can ask `std::is_constructible<Packed, Tensor>`, or copy a class that
  // points to a tensor.
  for (Index number = 0; number < among.size(); ++number)
    if (outline.pieces[number].is_member || outline.pieces[number].origin == Origin::project)
      start.only_named[number] = false;
  return reach(outline, start, looks_up_late);
}

}  // namespace gpuwheel::slim
