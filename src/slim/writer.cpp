#include "slim/writer.h"

#include <algorithm>

#include "slim/digests.h"

namespace gpuwheel::slim {
namespace {

// The blocks that hold kept code, or that declare their namespace.
std::vector<bool> needed_blocks(const Outline& outline, const PieceSet& kept) {
  std::vector<bool> needed(outline.blocks.size());
  const auto need = [&](Index block) {
    for (; !needed[block]; block = outline.blocks[block].parent) needed[block] = true;
  };
  std::vector<bool> is_declared(outline.namespaces.size());
  for (Index block = 0; block < needed.size(); ++block) {
    if (!is_declared[outline.blocks[block].space]) need(block);
    is_declared[outline.blocks[block].space] = true;
  }
  for (const NamespaceLine& line : outline.namespace_lines) need(line.block);
  for (Index number = 0; number < kept.size(); ++number)
    if (kept[number]) need(outline.pieces[number].block);
  return needed;
}

class Writer {
 public:
  Writer(const Outline& outline, bool keeps_python) : outline_(&outline), keeps_python_(keeps_python) {}

  std::string write(const Selection& selection, std::string_view hollow_body) {
    const Tokens& t = outline_->tokens;
    const PieceSet& kept = selection.kept;
    const std::vector<bool> needed = needed_blocks(*outline_, kept);
    const std::vector<Block>& blocks = outline_->blocks;
    Index block = 0;
    const auto leave_out_blocks_before = [&](Index token) {
      for (; block < blocks.size() && blocks[block].begin < token; ++block)
        if (!needed[block]) leave_out(blocks[block].begin, t.after(blocks[block].end - 1));
    };
    for (Index number = 0; number < kept.size();) {
      const Piece& piece = outline_->pieces[number];
      leave_out_blocks_before(piece.begin);
      if (!kept[number]) {
        leave_out(piece.begin, piece.end);
      } else if (selection.only_named[number]) {
        pass(t.offset(piece.begin), true);
        add_code(declaration_of_name(*outline_, number));
        leave_out(piece.begin, piece.end);
      } else if (selection.hollow[number] && piece.end > piece.body_at + 2) {
        pass(t.end_offset(piece.body_at), true);
        text_ += hollow_body;
        pass(t.offset(piece.end - 1), false);
      }
      number = kept[number] ? number + 1 : piece.next;
    }
    leave_out_blocks_before(t.end());
    pass(static_cast<Index>(t.text().size()), true);
    return std::move(text_);
  }

 private:
  // An open file on the stack of includes. Both members are positions in the written text.
  struct File {
    std::size_t entered = 0;      // at its first marker
    std::size_t last_marker = 0;  // at the last of its markers that only gives a line; 0 when there is none
  };

  void leave_out(Index first_token, Index end_token) {
    const Tokens& t = outline_->tokens;
    if (t.offset(first_token) < at_) return;  // with a block around it
    pass(t.offset(first_token), true);
    pass(t.end_offset(end_token - 1), false);
  }

  void pass(Index end, bool is_kept) {
    const Tokens& t = outline_->tokens;
    for (; directive_ < t.directives().size() && t.directives()[directive_].offset < end; ++directive_) {
      const Directive& directive = t.directives()[directive_];
      add(directive.offset, is_kept);
      if (directive.is_marker && code_end_ != 0)
        add_marker(directive);
      else if (directive.is_marker)
        add_text(take(directive.offset + directive.size));
      else
        add(directive.offset + directive.size, keeps_python_ || !links_python(*outline_, directive));
    }
    add(end, is_kept);
  }

  // After the name, GCC and Clang write 1 where a header begins, and 2 where the text returns from one.
  void add_marker(const Directive& directive) {
    std::string marker(take(directive.offset + directive.size));
    const std::size_t flag = marker.rfind('"') + 1;
    const auto has_flag = [&](std::string_view digit) {
      return flag != 0 && marker.substr(flag, 2) == digit;
    };
    if (has_flag(" 2") && files_.size() > 1 && files_.back().entered >= code_end_) {
      text_.resize(files_.back().entered);
      files_.pop_back();
      marker.erase(flag, 2);
    }
    if (has_flag(" 1")) {
      files_.push_back({text_.size()});
    } else if (has_flag(" 2")) {
      if (files_.size() > 1) files_.pop_back();
      files_.back().last_marker = 0;
    } else {
      if (flag != 0 && files_.back().last_marker >= code_end_) text_.resize(files_.back().last_marker);
      files_.back().last_marker = text_.size();
    }
    blanks_ = 0;
    text_ += marker;
  }

  std::string_view take(Index end) {
    const std::string_view part = outline_->tokens.text().substr(at_, end - at_);
    at_ = end;
    return part;
  }

  void add_text(std::string_view part) {
    if (part.empty()) return;
    if (part.front() != '\n' && part.front() != '\r') text_.append(blanks_, ' ');
    text_ += part;
    blanks_ = 0;
  }

  void add_code(std::string_view part) {
    add_text(part);
    if (const std::size_t last = part.find_last_not_of(" \t\r\n"); last != std::string_view::npos)
      code_end_ = text_.size() - (part.size() - last - 1);
  }

  void add(Index end, bool is_kept) {
    const std::string_view part = take(end);
    if (is_kept) {
      add_code(part);
      return;
    }
    text_.append(static_cast<std::size_t>(std::ranges::count(part, '\n')), '\n');
    const std::size_t last = part.rfind('\n');
    blanks_ = last == std::string_view::npos ? blanks_ + part.size() : part.size() - last - 1;
  }

  const Outline* outline_;
  bool keeps_python_;
  std::string text_;
  Index at_ = 0;
  std::size_t directive_ = 0;
  std::size_t blanks_ = 0;    // that the line still owes, should kept code follow on it
  std::size_t code_end_ = 0;  // in the written text: after the last code or pragma
  std::vector<File> files_{{}};
};

}  // namespace

std::string write_kept_text(const Outline& outline, const Selection& selection, bool keeps_python,
                            std::string_view hollow_body) {
  return Writer(outline, keeps_python).write(selection, hollow_body);
}

}  // namespace gpuwheel::slim
