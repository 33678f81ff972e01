#include "slim/cut.h"

#include <algorithm>
#include <utility>

#include "slim/instances.h"
#include "slim/seldom_run.h"
#include "slim/tensor_functions.h"
#include "slim/writer.h"

namespace gpuwheel::slim {
namespace {

bool may_hide_a_macro(std::string_view pragma) {
  const Strings words = words_of_pragma(pragma);
  const auto is_expanded = [](const std::string& word) { return matches_any(word, "pack unroll omp loop"); };
  const auto has_capital = [](const std::string& word) { return word != "GCC" && lower(word) != word; };
  return std::ranges::any_of(words, is_expanded) && std::ranges::any_of(words, has_capital);
}

void refuse_macros_in_pragmas(const Outline& outline) {
  const Tokens& t = outline.tokens;
  const auto check = [&](std::string_view pragma, Index file) {
    if (outline.origins[file] == Origin::project && may_hide_a_macro(pragma))
      throw Doubt(fmt::format("{} may hide a macro in a #pragma", t.files()[file]));
  };
  for (const Directive& directive : t.directives())
    if (!directive.is_marker) check(t.text_of(directive), directive.file);
  for (Index at = 1; at < t.end(); ++at)
    if (t.kind(at) == WordKind::pragma) check(t[at], t.directive_before(at).file);
}

// Thrust's algorithms name `thrust::seq` only in their branches for the device, where it is a device
// variable. The host's object must then register it, although the host's text shows no use.
void keep_thrusts_seq(const Outline& outline, PieceSet& roots) {
  const Word seq = outline.tokens.find("seq");
  for (Index number = 0; number < roots.size(); number = outline.pieces[number].next) {
    const Piece& piece = outline.pieces[number];
    if (piece.kind == Piece::Kind::variable && piece.is_constant && piece.names == std::vector{seq})
      roots[number] = true;
  }
}

// `launches` is filled for the device.
Selection select_pieces(const Outline& outline, const Request& request, std::string& launches) {
  Start start = start_of(outline);
  if (!request.cuts) return {PieceSet(start.roots.size(), true), start.hollow, start.hollow};
  if (request.is_seldom_run) {
    std::vector<bool> by_file;
    for (const std::string& file : outline.tokens.files()) by_file.push_back(request.is_seldom_run(file));
    start.hollow = seldom_run_functions(outline, start, by_file);
  }
  std::optional<DeviceStart> device;
  if (request.target == Target::any_compiler) {
    keep_thrusts_seq(outline, start.roots);
  } else if (request.target == Target::kernels) {
    start = {roots_on_device(outline), PieceSet(start.roots.size())};
    start.roots.back() = true;
  } else {
    device = start_for_device(outline, start, request.looks_up_late);
    if (device) start = device->start;
  }
  if (request.target == Target::instance_list) leave_out_kernel_bodies(outline, start.hollow);
  Reached reached = request.target == Target::kernels
                        ? reach_without_tensor_functions(outline, start, PieceSet(start.roots.size(), true),
                                                         request.looks_up_late)
                        : reach(outline, start, request.looks_up_late);
  PieceSet& kept = reached.pieces;
  if (device && request.target == Target::device)
    launches = digest_of_launches(outline, *device, kept, request.looks_up_late);
  for (Index number = 0; number < kept.size() && outline.pieces[number].is_preamble; ++number) {
    kept[number] = true;
    reached.only_named[number] = false;
  }
  return {std::move(kept), std::move(start.hollow), std::move(reached.only_named)};
}

}  // namespace

Cut cut(std::string_view text, const Request& request) {
  const Tokens tokens(text);
  const Outline outline(tokens, request.origin_of);
  if (request.expands_pragmas) refuse_macros_in_pragmas(outline);
  std::string launches;
  const Selection selection = select_pieces(outline, request, launches);
  const bool has_python = !request.cuts || keeps_python(outline, selection.kept);
  // With MSVC, nvcc refuses `asm volatile`. An asm without outputs is volatile anyway.
  const std::string mark = request.target == Target::any_compiler
                               ? fmt::format("void {0}(); {0}()", body_mark)
                               : fmt::format("asm(\"{}\")", hollow_mark);
  return {write_kept_text(outline, selection, has_python, fmt::format(" {}; for (;;) {{}} ", mark)),
          {tokens.files().begin() + 1, tokens.files().end()},
          digests_of(outline, selection, request.name_of),
          has_python,
          std::move(launches)};
}

}  // namespace gpuwheel::slim
