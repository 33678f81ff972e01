#include "slim/instances.h"

#include <algorithm>
#include <map>

#include "io/digest.h"
#include "slim/tensor_functions.h"

namespace gpuwheel::slim {
namespace {

// The device compiler reads about 150,000 tokens in a second, and making the list costs about that long.
constexpr std::size_t least_tokens_saved = 100'000;

std::size_t count_tokens(const Outline& outline, const PieceSet& kept, const PieceSet& hollow) {
  std::size_t count = 0;
  for (Index number = 0; number < kept.size(); ++number) {
    const Piece& piece = outline.pieces[number];
    const bool is_inside_kept_class = piece.owner != number && kept[piece.owner];
    if (kept[number] && piece.owner == number) count += piece.end - piece.begin;
    if (!kept[number] && is_inside_kept_class) count -= piece.end - piece.begin;
    if (kept[number] && hollow[number]) count -= piece.end - piece.body_at;
  }
  return count;
}

// The arguments of the call whose bracket opens at `at`.
Strings arguments_of(const Tokens& t, Index at) {
  Strings arguments;
  const Index close = t.after(at) - 1;
  for (Index first = at = at + 1; at <= close; at = t.after(at)) {
    if (t[at] != "," && at != close) continue;
    arguments.emplace_back(trim(t.text().substr(t.offset(first), t.offset(at) - t.offset(first))));
    first = at + 1;
  }
  return arguments;
}

// The expressions by their symbols. The stub has `__cudaRegisterEntry(handle, (kernel), symbol, ...)` and
// `__shadow_var(symbol, (variable))`.
std::map<std::string, std::string> registered_in(std::string_view stub) {
  std::map<std::string, std::string> expressions;
  const Tokens t(stub);
  for (Index at = 1; at < t.end(); ++at) {
    if (!is_one_of(t[at], {"__cudaRegisterEntry", "__shadow_var"}) || t[at + 1] != "(") continue;
    const Strings arguments = arguments_of(t, at + 1);
    const bool is_kernel = t[at] != "__shadow_var";
    if (arguments.size() < (is_kernel ? 3 : 2)) throw Doubt("the stub file is not understood");
    if (contains(arguments[1], "<"))
      expressions[arguments[is_kernel ? 2 : 0]] = (is_kernel ? "" : "&") + arguments[1];
  }
  return expressions;
}

std::string function_with(std::string_view body) {
  return fmt::format("# 1 \"<kernel instances>\"\nvoid gpuwheel_names_the_instances() {{\n{}}}\n", body);
}

}  // namespace

std::string digest_of_launches(const Outline& outline, const DeviceStart& device, const PieceSet& kept,
                               bool looks_up_late) {
  const Tokens& t = outline.tokens;
  const std::size_t with_host = count_tokens(outline, kept, device.start.hollow);
  if (with_host < least_tokens_saved) return {};
  Start kernels{roots_on_device(outline), device.start.hollow};
  for (Index number = 0; number < kept.size(); ++number)
    if (kept[number] && outline.pieces[number].is_kernel) kernels.roots[number] = true;
  const PieceSet alone = reach_without_tensor_functions(outline, kernels, kept, looks_up_late).pieces;
  const std::size_t without = count_tokens(outline, alone, kernels.hollow);
  if (with_host < 2 * without || with_host < without + least_tokens_saved) return {};
  if (std::ranges::count(device.instantiating, true) == 0) return std::string(no_launches);

  std::string code;
  for (Index number = 0; number < kept.size(); number = outline.pieces[number].next) {
    const Piece& piece = outline.pieces[number];
    const bool instantiates = device.instantiating[number];
    if (!kept[number] || (piece.origin != Origin::project && !instantiates)) continue;
    const bool runs_on_device =
        piece.kind == Piece::Kind::function && (piece.is_kernel || (piece.is_on_device && !instantiates));
    const Index end = runs_on_device && piece.body_at != 0 && !piece.is_constant ? piece.body_at : piece.end;
    for (Index at = piece.begin; at < end; ++at) code.append(t[at]) += ' ';
  }
  return sha256_hex(code);
}

void leave_out_kernel_bodies(const Outline& outline, PieceSet& hollow) {
  for (Index number = 0; number < hollow.size(); ++number) {
    const Piece& piece = outline.pieces[number];
    if (piece.is_kernel && piece.body_at != 0 && outline.tokens.after(piece.body_at) == piece.end)
      hollow[number] = true;
  }
}

Instances no_instances() {
  return {{}, function_with("")};
}

std::optional<Instances> instances_in(std::string_view stub) {
  const std::size_t start = stub.rfind("__nv_dummy_param_ref(");  // begins the function that registers
  if (start == std::string_view::npos) return std::nullopt;
  // The stub gives a name of its own to each class among the kernels' parameters.
  std::string body;
  for (const std::string& line : split_lines(stub.substr(0, start)))
    if (line.starts_with("typedef ")) body.append(line) += '\n';
  stub.remove_prefix(start);
  Strings symbols;
  try {
    for (const auto& [symbol, expression] : registered_in(stub.substr(0, stub.find('}')))) {
      symbols.push_back(symbol);
      body += fmt::format("(void){};\n", expression);
    }
  } catch (const Doubt&) {
    return std::nullopt;
  }
  if (contains(body, "__nv_dl_") || contains(body, "__nv_hdl_")) return std::nullopt;
  return Instances{std::move(symbols), function_with(replace_all(body, "_NV_ANON_NAMESPACE::", ""))};
}

}  // namespace gpuwheel::slim
