#include "slim/digests.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/lists.h"
#include "io/digest.h"

namespace gpuwheel::slim {
namespace {

bool is_about_messages(const Strings& words) {
  const std::size_t name = words.size() > 1 && matches_any(words[0], "GCC clang") ? 1 : 0;
  return !words.empty() &&
         matches_any(words[name], "*diag* warning once message p*_macro *region *_header deprecated poison");
}

class Describer {
 public:
  Describer(const Outline& outline, const Selection& selection,
            const std::function<std::string(const std::string& file)>& name_of)
      : outline_(&outline),
        selection_(&selection),
        name_of_(&name_of),
        names_(outline.tokens.files().size()),
        holds_code_(outline.namespaces.size()),
        is_named_near_device_(outline.tokens.word_count()),
        keeps_python_(keeps_python(outline, selection.kept)) {
    const PieceSet& kept = selection.kept;
    for (Index number = 0; number < kept.size(); ++number)
      for (Index space = outline.pieces[number].space; kept[number] && !holds_code_[space];
           space = outline.namespaces.parent_of(space))
        holds_code_[space] = true;
  }

  TextDigests describe() {
    const std::vector<Piece>& pieces = outline_->pieces;
    auto line = outline_->namespace_lines.begin();
    for (Index number = 0; number < pieces.size(); number = pieces[number].next) {
      if (!selection_->kept[number] || repeats_a_declaration(number)) continue;
      for (; line != outline_->namespace_lines.end() && line->begin < pieces[number].begin; ++line)
        add_namespace_line(*line);
      add_block(pieces[number].block);
      add_piece(number);
    }
    add_pragmas(static_cast<Index>(outline_->tokens.text().size()));
    for (const Word name : place_readers_)
      result_.device_reads_places = result_.device_reads_places || is_named_near_device_[name];
    result_.meaning_for_any_architectures = sha256_hex(meaning_);
    result_.meaning = sha256_hex(result_.meaning_for_any_architectures + architectures_);
    result_.project_places = sha256_hex(project_places_);
    result_.all_places = sha256_hex(result_.project_places + library_places_);
    return result_;
  }

 private:
  // torch has pairs of equal headers. GCC's `#pragma once` reads both, unless they were unpacked in the same
  // second, so a repeated `struct X;` or alias must not count.
  bool repeats_a_declaration(Index number) {
    const Piece& piece = outline_->pieces[number];
    if (selection_->only_named[number])
      return !names_alone_.emplace(piece.space, declaration_of_name(*outline_, number)).second;
    const bool only_declares =
        piece.kind == Piece::Kind::alias || (piece.kind == Piece::Kind::type && !piece.is_specialisation);
    if (!only_declares || piece.body_at != 0 || piece.origin == Origin::project) return false;
    const Tokens& t = outline_->tokens;
    const Index from = t.offset(piece.begin);
    return !declared_.emplace(piece.space, t.text().substr(from, t.end_offset(piece.end - 1) - from)).second;
  }

  // A namespace of which nothing is kept changes no lookup. Only the kept code could open such a namespace
  // further, and that code would name it.
  void add_namespace_line(const NamespaceLine& line) {
    const auto matters = [&](Index target) {
      const NamespaceSet& shown = outline_->namespaces.inside(target, outline_->tokens.end());
      for (Index space = 0; space < shown.size(); ++space)
        if (shown[space] && holds_code_[space]) return true;
      return false;
    };
    if (std::ranges::none_of(line.targets, matters)) return;
    add_block(line.block);
    add_tokens(line.begin, line.end);
  }

  void add_block(Index block) {
    for (; block != 0; block = outline_->blocks[block].parent) {
      add_tokens(outline_->blocks[block].begin, outline_->blocks[block].end);
      meaning_ += outline_->namespaces.is_inline(outline_->blocks[block].space) ? "inline\n" : "\n";
    }
  }

  void add_piece(Index number) {
    const Piece& piece = outline_->pieces[number];
    if (selection_->only_named[number]) {
      meaning_ += declaration_of_name(*outline_, number);
      return;
    }
    Index at = piece.begin;
    for (Index member = number + 1; member < piece.next; member = outline_->pieces[member].next) {
      add_code(piece, at, outline_->pieces[member].begin);
      if (selection_->kept[member]) add_piece(member);
      at = outline_->pieces[member].end;
    }
    add_code(piece, at, selection_->hollow[number] ? piece.body_at + 1 : piece.end);
  }

  void add_code(const Piece& piece, Index at, Index end) {
    if (at == end) return;
    const Tokens& t = outline_->tokens;
    add_places(piece.origin == Origin::project ? project_places_ : library_places_, at, end);
    for (; at < end; ++at) {
      if (pragma_ < t.directives().size() && t.directives()[pragma_].offset < t.offset(at))
        add_pragmas(t.offset(at));
      add_tokens(at, at + 1);
      const bool may_be_on_device = piece.origin == Origin::project || piece.is_on_device;
      if (may_be_on_device) is_named_near_device_[t.word(at)] = true;
      if (!t[at].starts_with("__builtin_") ||
          !matches_any(t[at], "*_FILE *_FILE_NAME *_LINE *_COLUMN *_source_location"))
        continue;
      result_.reads_places = true;
      result_.device_reads_places = result_.device_reads_places || may_be_on_device || piece.names.empty();
      append(place_readers_, outline_->pieces[piece.owner].names);
    }
  }

  void add_tokens(Index at, Index end) {
    const Tokens& t = outline_->tokens;
    for (; at < end; ++at) {
      const bool is_pasted = t.is_name(at) && t[at].ends_with("_NS") && names_architectures(t[at]);
      (is_pasted ? architectures_ : meaning_) += t[at];
      // `+ +` is not `++`, and `"a" s` is not `"a"s`.
      const bool is_joined = t.end_offset(at) == t.offset(at + 1) &&
                             (t.kind(at) == WordKind::symbol) == (t.kind(at + 1) == WordKind::symbol) &&
                             !is_one_of(t[at], {"(", ")", "{", "}", ";", ","});
      meaning_ += is_joined ? '\1' : '\0';
    }
  }

  // The raw text gives lines and columns from the first token on.
  void add_places(std::string& places, Index at, Index end) {
    const Tokens& t = outline_->tokens;
    const Directive* directive = &t.directive_before(at);
    const Directive* last = &t.directive_before(end - 1);
    const Directive* marker = directive;
    while (!marker->is_marker) --marker;
    if (std::exchange(counted_marker_, marker) != marker) {
      counted_to_ = marker->offset;
      counted_lines_ = 0;
    }
    const std::string_view before = t.text().substr(counted_to_, t.offset(at) - counted_to_);
    counted_lines_ += static_cast<Index>(std::ranges::count(before, '\n'));
    counted_to_ = t.offset(at);
    const std::size_t column = t.offset(at) - (t.text().rfind('\n', t.offset(at)) + 1);
    places += fmt::format("\n{}:{}:{} ", name_of(marker->file), marker->line + counted_lines_, column);
    Index from = t.offset(at);
    while (directive != last) {
      if (!(++directive)->is_marker) continue;
      places += t.text().substr(from, directive->offset - from);
      places += fmt::format("{}:{}", name_of(directive->file), directive->line);
      from = directive->offset + directive->size;
    }
    places += t.text().substr(from, t.end_offset(end - 1) - from);
  }

  const std::string& name_of(Index file) {
    if (names_[file].empty()) names_[file] = (*name_of_)(outline_->tokens.files()[file]);
    return names_[file];
  }

  // A push and its pop with no kept code between them do nothing.
  void add_pragmas(Index before) {
    const Tokens& t = outline_->tokens;
    std::vector<std::string_view> pending;
    for (; pragma_ < t.directives().size() && t.directives()[pragma_].offset < before; ++pragma_) {
      const Directive& directive = t.directives()[pragma_];
      if (directive.is_marker || (!keeps_python_ && links_python(*outline_, directive))) continue;
      const std::string_view text = t.text_of(directive);
      const Strings words = words_of_pragma(text);
      if (contains(text, "pragma") && is_about_messages(words)) continue;
      Strings opener = words;
      std::ranges::replace(opener, std::string("pop"), std::string("push"));
      Strings last = pending.empty() ? Strings() : words_of_pragma(pending.back());
      last.resize(opener.size());
      if (opener != words && opener == last)
        pending.pop_back();
      else
        pending.push_back(text);
    }
    for (const std::string_view text : pending) meaning_.append(text) += '\n';
  }

  const Outline* outline_;
  const Selection* selection_;
  const std::function<std::string(const std::string& file)>* name_of_;
  Strings names_;                           // by file
  std::vector<bool> holds_code_;            // by namespace
  std::vector<bool> is_named_near_device_;  // by word
  std::vector<Word> place_readers_;         // the functions or classes that ask for their caller's place
  std::set<std::pair<Index, std::string_view>> declared_;  // with the namespace
  std::set<std::pair<Index, std::string>> names_alone_;    // likewise
  bool keeps_python_;
  std::size_t pragma_ = 0;  // the next directive to look at
  const Directive* counted_marker_ = nullptr;
  Index counted_to_ = 0;
  Index counted_lines_ = 0;
  std::string meaning_;
  std::string architectures_;
  std::string project_places_;
  std::string library_places_;
  TextDigests result_;
};

}  // namespace

TextDigests digests_of(const Outline& outline, const Selection& selection,
                       const std::function<std::string(const std::string& file)>& name_of) {
  return Describer(outline, selection, name_of).describe();
}

// As in THRUST_300001_SM_800_900_NS, or THRUST_200500_800_900_NS. PTX writes a string as numbers, so the
// digits of `_NS` count as well.
bool names_architectures(std::string_view output) {
  for (const std::string_view start : {"THRUST_", "CUB_"})
    for (std::size_t at = 0; (at = output.find(start, at)) != std::string_view::npos;) {
      at += start.size();
      const std::string_view rest = output.substr(at, output.find_first_not_of("0123456789_SMV", at) - at);
      if (rest.size() > 1 && rest.ends_with('_') && output.substr(at + rest.size()).starts_with("NS"))
        return true;
    }
  return contains(output, ", 95, 78, 83");
}

bool links_python(const Outline& outline, const Directive& pragma) {
  if (pragma.is_marker || outline.origins[pragma.file] != Origin::python) return false;
  return words_of_pragma(outline.tokens.text_of(pragma)) == Strings{"comment", "lib"};
}

bool keeps_python(const Outline& outline, const PieceSet& kept) {
  for (Index number = 0; number < kept.size(); ++number)
    if (kept[number] && outline.pieces[number].origin == Origin::python) return true;
  return false;
}

}  // namespace gpuwheel::slim
