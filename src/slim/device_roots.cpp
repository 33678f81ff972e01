#include "slim/device_roots.h"

#include <utility>

namespace gpuwheel::slim {
namespace {

// Whether the device code depends on the host code that names this piece. nvcc emits a kernel or a device
// variable that is no template even if it is static and nothing names it.
bool depends_on_its_users(const Piece& piece) {
  const bool is_variable =
      piece.is_on_device && piece.kind == Piece::Kind::variable && piece.origin == Origin::project;
  return (piece.is_kernel || is_variable) && (piece.is_in_template || piece.is_specialisation);
}

// Whether the device compiler must see a root of the whole file, even if no kernel leads to that root.
bool matters_by_itself(const Outline& outline, const Piece& piece) {
  const bool is_unknown = piece.kind == Piece::Kind::other || piece.is_unattached;
  // It may refuse an architecture.
  const bool is_check = piece.kind == Piece::Kind::assertion && outline.tokens[piece.head_at] != ";";
  const bool is_emitted =
      has_own_effect(outline, piece) || (piece.kind == Piece::Kind::variable && !piece.is_template);
  return is_unknown || is_check || (is_emitted && mentions_the_device(outline.tokens, piece));
}

// Spreads from the kernels to all that names them, and on from there. Names are matched without regard to
// scope, which can only mark too much.
class Spread {
 public:
  Spread(const Outline& outline, const PieceSet& reached)
      : outline_(&outline),
        users_(outline.tokens.word_count()),
        is_marked_(reached.size()),
        has_spread_(reached.size()) {
    for (Index number = 0; number < reached.size(); ++number)
      if (reached[number]) note_uses(number);
    for (Index number = 0; number < reached.size(); ++number)
      if (reached[number] && depends_on_its_users(outline.pieces[number])) mark({number, false});
    while (!names_.empty()) {
      const Word name = names_.back();
      names_.pop_back();
      for (const Mention& use : std::exchange(users_[name], {})) mark(use);
    }
  }

  bool is_marked(Index piece) const { return is_marked_[piece]; }
  const PieceSet& marked() const { return is_marked_; }
  bool is_unbounded() const { return is_unbounded_; }

 private:
  struct Mention {
    Index piece;
    bool is_in_body;
  };

  void note_uses(Index number) {
    const Piece& piece = outline_->pieces[number];
    const Tokens& t = outline_->tokens;
    const auto note = [&](Index at, Index end) {
      for (; at < end; ++at) {
        std::vector<Mention>& users = users_[t.word(at)];
        if (t.is_name(at) && (users.empty() || users.back().piece != number))
          users.push_back({number, piece.body_at != 0 && at > piece.body_at});
      }
    };
    Index at = piece.begin;
    for (Index member = number + 1; member < piece.next; member = outline_->pieces[member].next) {
      note(at, outline_->pieces[member].begin);
      at = outline_->pieces[member].end;
    }
    note(at, piece.end);
  }

  void mark(Mention use) {
    const Piece& piece = outline_->pieces[use.piece];
    is_marked_[use.piece] = true;
    // Such a function is compiled whoever calls it, so its callers change nothing.
    const bool is_barrier = piece.kind == Piece::Kind::function && piece.is_exported && !piece.is_deduced &&
                            use.is_in_body && !outline_->namespaces.is_unnamed(piece.space);
    if (is_barrier || has_spread_[use.piece]) return;
    has_spread_[use.piece] = true;
    const bool is_free_operator = piece.is_operator && (!piece.is_member || piece.is_friend);
    is_unbounded_ = is_unbounded_ || is_free_operator || piece.kind == Piece::Kind::other;
    names_.insert(names_.end(), piece.names.begin(), piece.names.end());
    // A constructor, an operator or a virtual function is used through its class.
    if (piece.owner != use.piece) mark({piece.owner, false});
    for (Index at = piece.qualifier_at; piece.is_member && at < piece.name_at; ++at)
      if (outline_->tokens.is_name(at)) names_.push_back(outline_->tokens.word(at));
  }

  const Outline* outline_;
  std::vector<std::vector<Mention>> users_;  // by word
  std::vector<Word> names_;
  PieceSet is_marked_;
  PieceSet has_spread_;
  bool is_unbounded_ = false;
};

// Only a plain host function instantiates nothing but what it names. A template may be handed a lambda or a
// class that launches a kernel, and a method can call the operators of its own object.
void add_hollow_functions(const Outline& outline, const PieceSet& reached, const Spread& spread,
                          PieceSet& hollow) {
  const Tokens& t = outline.tokens;
  const std::vector<bool> is_for_device = names_declared_for_device(outline);
  for (Index number = 0; number < reached.size(); ++number) {
    const Piece& piece = outline.pieces[number];
    if (!reached[number] || hollow[number] || piece.kind != Piece::Kind::function || piece.body_at == 0)
      continue;
    bool is_generic = piece.is_in_template || piece.is_deduced;
    for (Index at = piece.parameters_at; at < piece.body_at; ++at) is_generic = is_generic || t[at] == "auto";
    hollow[number] = !is_generic && !piece.is_constant && !piece.is_preamble && !spread.is_marked(number) &&
                     !spread.is_marked(piece.owner) && t.after(piece.body_at) == piece.end &&
                     !is_for_device[piece.names.front()] && !mentions_the_device(t, piece);
  }
}

}  // namespace

std::vector<bool> names_declared_for_device(const Outline& outline) {
  std::vector<bool> is_declared(outline.tokens.word_count());
  for (const Piece& piece : outline.pieces)
    if (piece.kind == Piece::Kind::function && (piece.is_on_device || piece.is_kernel) && piece.body_at == 0)
      is_declared[piece.names.front()] = true;
  return is_declared;
}

bool mentions_the_device(const Tokens& t, const Piece& piece) {
  for (Index at = piece.begin; at < piece.end; ++at)
    if (t.kind(at) == WordKind::attribute)
      for (Index inner = at + 1; inner < t.after(at + 1); ++inner)
        if (matches_any(t[inner], "*device* *global* *constant* *managed* *shared*")) return true;
  return false;
}

PieceSet roots_on_device(const Outline& outline) {
  PieceSet roots = start_of(outline).roots;
  for (Index number = 0; number < roots.size(); ++number)
    roots[number] = roots[number] && matters_by_itself(outline, outline.pieces[number]);
  return roots;
}

std::optional<DeviceStart> start_for_device(const Outline& outline, Start start, bool looks_up_late) {
  // A template counts only once plain code leads to it. A bundled library such as CUTLASS has thousands.
  for (Index number = 0; number < start.roots.size(); ++number) {
    const Piece& piece = outline.pieces[number];
    const bool may_instantiate =
        piece.origin == Origin::project || piece.kind == Piece::Kind::variable || piece.body_at != 0;
    if (piece.is_template || (piece.is_specialisation && piece.kind == Piece::Kind::type) || !may_instantiate)
      start.roots[number] = start.roots[number] && has_own_effect(outline, piece);
  }
  const PieceSet reached = reach(outline, start, looks_up_late).pieces;
  const Spread spread(outline, reached);
  if (spread.is_unbounded()) return std::nullopt;
  for (Index number = 0; number < start.roots.size(); ++number) {
    const Piece& piece = outline.pieces[number];
    // An inline function instantiates what it names, even if no code calls that function.
    const bool instantiates = spread.is_marked(number) && piece.owner == number;
    start.roots[number] = instantiates || (start.roots[number] && (piece.kind == Piece::Kind::instantiation ||
                                                                   matters_by_itself(outline, piece)));
  }
  add_hollow_functions(outline, reached, spread, start.hollow);
  return DeviceStart{std::move(start), spread.marked()};
}

}  // namespace gpuwheel::slim
