#include "slim/outline.h"

#include <algorithm>

namespace gpuwheel::slim {
namespace {

constexpr int deepest_nesting = 256;

void check_depth(int depth) {
  if (depth > deepest_nesting) throw Doubt("its namespaces or classes nest too deeply");
}

// The name before the last `::` of a qualified declarator, whatever template arguments stand between.
Word class_before(const Outline& outline, const Declaration& declaration) {
  const Tokens& t = outline.tokens;
  Word last = 0;
  for (Index at = declaration.qualifier_at; at < declaration.name_at;) {
    if (t.is_name(at)) last = t.word(at);
    at = t[at] == "<" ? std::max(outline.reader.after_angles(at), at + 1) : at + 1;
  }
  return last;
}

}  // namespace

Outline::Outline(const Tokens& text, const std::function<Origin(const std::string& file)>& origin_of)
    : tokens(text),
      reader(text),
      entities_by_name(text.word_count()),
      is_virtual(text.word_count()),
      is_static(text.word_count()),
      may_name_a_type(text.word_count()) {
  for (const std::string& file : tokens.files()) origins.push_back(origin_of(file));
  read_namespace(1, tokens.end(), 0, 0);
  mark_preamble();
  for (Index at = 1; at < tokens.end(); ++at)
    if (tokens.kind(at - 1) == WordKind::keyword && tokens[at + 1] != "::" &&
        is_one_of(tokens[at - 1], {"class", "struct", "union", "typename", "using"}))
      may_name_a_type[tokens.word(at)] = true;
  for (const Piece& piece : pieces)
    for (const Word name : piece.names)
      if (name == piece.tag || piece.kind == Piece::Kind::alias) may_name_a_type[name] = true;
}

void Outline::read_namespace(Index at, Index limit, Index block, int depth) {
  check_depth(depth);
  while (at < limit) {
    Index space = blocks[block].space;
    if (const Index brace = read_block_head(at, space); brace != 0) {
      blocks.push_back({at, brace + 1, block, space});
      at = tokens.after(brace);
      read_namespace(brace + 1, at - 1, static_cast<Index>(blocks.size() - 1), depth + 1);
    } else if (const Index end = read_namespace_line(at, block); end != 0) {
      at = end;
    } else {
      at = read_piece(at, limit, block, nullptr, depth);
    }
  }
}

// Returns the opening brace, or 0 when no block begins at `at`.
Index Outline::read_block_head(Index at, Index& space) {
  at = reader.after_attributes(at);
  if (tokens[at] == "extern")
    return tokens.kind(at + 1) == WordKind::literal && tokens[at + 2] == "{" ? at + 2 : 0;
  const Index first = at;
  if (tokens[at] == "inline") ++at;
  if (tokens[at] != "namespace" || tokens[at + 2] == "=") return 0;
  bool is_inline = at != first;
  bool is_named = false;
  for (at = reader.after_attributes(at + 1); tokens[at] != "{"; at = reader.after_attributes(at + 1)) {
    if (tokens[at] == ";") throw Doubt("the head of a namespace is not understood");
    if (tokens.is_name(at)) space = namespaces.open(space, tokens.word(at), is_inline);
    is_named = is_named || tokens.is_name(at);
    is_inline = tokens[at] == "inline";
  }
  if (!is_named) space = namespaces.open(space, 0, true);
  return at;
}

// Returns the token after the line, or 0 when no such line begins at `at`.
Index Outline::read_namespace_line(Index at, Index block) {
  const Index first = reader.after_attributes(at);
  const bool is_alias = tokens[first] == "namespace";
  if (!is_alias && (tokens[first] != "using" || tokens[first + 1] != "namespace")) return 0;
  const Index space = blocks[block].space;
  Index end = first + (is_alias ? 3 : 2);
  const std::vector<Index> targets = namespaces_named(end, namespaces.around(space, at));
  if (targets.empty()) throw Doubt(fmt::format("the namespace {} is unknown", tokens[end]));
  while (tokens[end] != ";") ++end;
  if (is_alias)
    namespaces.add_alias(tokens.word(first + 1), targets);
  else
    namespaces.add_directive(space, targets, at);
  namespace_lines.push_back({at, end + 1, block, targets});
  return end + 1;
}

std::vector<Index> Outline::namespaces_named(Index at, const NamespaceSet& visible) const {
  NamespaceSet among = tokens[at] == "::" ? namespaces.inside(Namespaces::global, at) : visible;
  for (at += tokens[at] == "::" ? 1 : 0;; at += 2) {
    std::vector<Index> found = namespaces.find(tokens.word(at), among);
    if (tokens[at + 1] != "::") return found;
    among.clear();
    for (const Index space : found) merge_into(among, namespaces.inside(space, at));
  }
}

std::pair<Index, std::vector<Index>> Outline::entities_named(Index at, Index space) const {
  NamespaceSet among =
      tokens[at] == "::" ? namespaces.inside(Namespaces::global, at) : namespaces.around(space, at);
  for (at += tokens[at] == "::" ? 1 : 0;; at += 2) {
    const bool qualifies = tokens[at + 1] == "::";
    std::vector<Index> found;
    for (const Index number : entities_by_name[tokens.word(at)])
      if (const Entity& entity = entities[number];
          holds(among, entity.space) && entity.first_token < at && (entity.is_type || !qualifies))
        found.push_back(number);
    const std::vector<Index> spaces =
        qualifies ? namespaces.find(tokens.word(at), among) : std::vector<Index>();
    // A name that may be a class or a namespace means nothing for sure.
    if (spaces.empty() || !found.empty()) return {at, spaces.empty() ? found : std::vector<Index>()};
    among.clear();
    for (const Index inner : spaces) merge_into(among, namespaces.inside(inner, at));
  }
}

// The strictest of the files that its tokens come from. A library's macro counts where it is expanded.
Origin Outline::origin_of(const Declaration& declaration) const {
  const Directive* directive = &tokens.directive_before(declaration.begin);
  const Directive* last = &tokens.directive_before(declaration.end - 1);
  Origin origin = origins[directive->file];
  while (directive != last) origin = std::min(origin, origins[(++directive)->file]);
  return origin;
}

Index Outline::read_piece(Index at, Index limit, Index block, const Piece* owner, int depth) {
  const auto number = static_cast<Index>(pieces.size());
  Piece piece{reader.read(at, limit, owner != nullptr)};
  piece.origin = owner != nullptr ? owner->origin : origin_of(piece);
  piece.block = block;
  piece.space = owner != nullptr ? owner->space : blocks[block].space;
  piece.owner = owner != nullptr ? static_cast<Index>(owner - pieces.data()) : number;
  piece.is_member = owner != nullptr;
  for (Index i = piece.parameters_at; piece.is_kernel && i < tokens.after(piece.parameters_at); ++i)
    piece.is_template = piece.is_template || tokens[i] == "auto";
  piece.is_in_template = piece.is_template || (owner != nullptr && owner->is_in_template);
  if (piece.kind == Piece::Kind::function) {
    const Word class_name = owner != nullptr ? owner->tag : class_before(*this, piece);
    piece.is_unnamed_member =
        piece.is_operator || tokens[piece.name_at - 1] == "~" || tokens.word(piece.name_at) == class_name;
    if (piece.is_virtual) is_virtual[piece.names.front()] = true;
    if (piece.is_static && owner != nullptr) is_static[piece.names.front()] = true;
  }
  pieces.push_back(std::move(piece));
  if (owner == nullptr) {
    attach(number);
    read_local_aliases(pieces[number]);
  }
  if (pieces[number].body_at != 0 && pieces[number].kind != Piece::Kind::function)
    read_members(number, depth + 1);
  pieces[number].next = static_cast<Index>(pieces.size());
  return pieces[number].end;
}

void Outline::read_members(Index number, int depth) {
  check_depth(depth);
  const Index limit = tokens.after(pieces[number].body_at) - 1;
  for (Index at = pieces[number].body_at + 1; at < limit;) {
    if (is_one_of(tokens[at], {"public", "protected", "private"})) {
      at += 2;
      continue;
    }
    const auto member = static_cast<Index>(pieces.size());
    at = read_piece(at, limit, pieces[number].block, &pieces[number], depth);
    // An inline static member is initialised whether or not its class is used.
    if (pieces[number].is_in_template) continue;
    pieces[number].runs_code = pieces[number].runs_code || pieces[member].runs_code;
    pieces[number].is_forced = pieces[number].is_forced || pieces[member].is_forced;
  }
}

void Outline::read_local_aliases(const Piece& piece) {
  const Word keyword = tokens.find("namespace");
  const NamespaceSet anywhere(namespaces.size(), true);
  for (Index at = piece.begin; at < piece.end; ++at)
    if (tokens.word(at) == keyword && tokens[at + 2] == "=")
      namespaces.add_alias(tokens.word(at + 1), namespaces_named(at + 3, anywhere));
}

void Outline::declare(Word name, Index number) {
  const Piece& piece = pieces[number];
  std::vector<Index>& named = entities_by_name[name];
  auto found = std::ranges::find(named, piece.space, [&](Index entity) { return entities[entity].space; });
  if (found == named.end()) {
    found = named.insert(found, static_cast<Index>(entities.size()));
    entities.push_back({name, piece.space, piece.begin});
  }
  Entity& entity = entities[*found];
  entity.pieces.push_back(number);
  const bool may_be_anything = piece.kind == Piece::Kind::import;
  entity.is_type = entity.is_type || may_be_anything || name == piece.tag || piece.kind == Piece::Kind::alias;
  entity.is_function = entity.is_function || may_be_anything || piece.kind == Piece::Kind::function;
}

// A specialisation, or a declaration with a qualified name, belongs to an entity that is declared already.
void Outline::attach(Index number) {
  Piece& piece = pieces[number];
  const bool completes =
      piece.is_specialisation || piece.is_qualified() || piece.kind == Piece::Kind::instantiation;
  if (!completes || piece.name_at == 0) {
    for (const Word name : piece.names) declare(name, number);
    return;
  }
  auto [name_at, found] = entities_named(piece.qualifier_at, piece.space);
  piece.is_member = name_at != piece.name_at;
  // Such a declaration stands in a namespace around its entity. A definition must not depend on an alias for
  // its class, since other code may use the class without the alias.
  const bool is_extern_template = tokens[reader.after_attributes(piece.begin)] == "extern";
  std::erase_if(found, [&](Index entity) {
    Index space = entities[entity].space;
    while (space != piece.space && space != Namespaces::global) space = namespaces.parent_of(space);
    const auto is_class = [&](Index other) { return pieces[other].tag == entities[entity].name; };
    return space != piece.space || (piece.is_member && !is_extern_template &&
                                    std::ranges::none_of(entities[entity].pieces, is_class));
  });
  // The enumerators of `enum ns::E { a };` are names of their own.
  piece.is_unattached = found.empty() || piece.names.size() > 1;
  for (const Index entity : found) entities[entity].pieces.push_back(number);
  if (!found.empty()) piece.space = entities[found.back()].space;
}

void Outline::mark_preamble() {
  Index end = 0;
  for (Index number = 0; number < pieces.size() && pieces[number].origin == Origin::library;
       number = pieces[number].next) {
    const std::string& file = tokens.files()[tokens.directive_before(pieces[number].begin).file];
    if (file.ends_with("/cuda_runtime.h") || file.ends_with("\\cuda_runtime.h")) end = pieces[number].next;
  }
  for (Index number = 0; number < end; ++number) pieces[number].is_preamble = true;
}

}  // namespace gpuwheel::slim
