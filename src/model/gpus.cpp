#include "model/gpus.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/error.h"

namespace gpuwheel {
namespace {

// No product name has more words; the limit keeps a long list from taking quadratic time.
constexpr std::size_t longest_name = 10;

// What people leave off the front of a product's name, as in `3090`.
constexpr std::array<std::string_view, 4> product_lines = {"", "RTX ", "GTX ", "RX "};

Arch bare_chip(const Arch& arch) {
  return {.sm = arch.sm, .gfx = arch.processor()};
}

Archs table_archs(std::string_view text, int line) {
  Archs archs;
  for (const std::string& word : split(text, " ")) {
    const std::optional<Arch> arch = Arch::parse(word);
    if (!arch) throw Error::usage(fmt::format("gpus.toml:{}: `{}` is no architecture", line, word));
    archs.push_back(*arch);
  }
  return archs;
}

// Also CMake's `80-real` and `90-virtual`.
std::optional<Arch> parse_code(std::string_view word) {
  const bool is_virtual = consume_suffix(word, "-virtual");
  consume_suffix(word, "-real");
  std::optional<Arch> arch = Arch::parse(word);
  if (arch && is_virtual) arch->ptx = true;
  return arch;
}

// `+PTX` becomes a word of its own, so that it can follow a name too.
Strings list_words(std::string_view piece) {
  std::string text = replace_all(piece, "\u00a0", " ");
  for (const std::string_view ptx : {"PTX", "ptx", "Ptx"})
    text = replace_all(replace_all(text, fmt::format("+ {}", ptx), "+PTX"), fmt::format("+{}", ptx), "+PTX");
  return split(replace_all(text, "+PTX", " +PTX "), " \t");
}

// Jetson chips run only their own machine code, which runs nowhere else.
bool is_jetson(int sm) {
  constexpr std::array jetsons{53, 62, 72, 87, 101, 110};
  return std::ranges::find(jetsons, sm) != jetsons.end();
}

bool generic_target_covers(std::string_view generic, std::string_view processor) {
  if (!consume_suffix(generic, "-generic")) return false;
  if (generic == "gfx9")
    return includes({"gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"}, processor);
  if (generic == "gfx9-4") return includes({"gfx940", "gfx941", "gfx942", "gfx950"}, processor);
  if (generic == "gfx12") return processor.starts_with("gfx120");
  return processor.size() == 7 && processor.starts_with(replace_all(generic, "-", ""));
}

// A feature that either side leaves out matches both settings.
bool features_agree(const Arch& code, const Arch& gpu) {
  return std::ranges::none_of(split(code.gfx, ":"), [&](std::string feature) {
    if (!feature.ends_with('+') && !feature.ends_with('-')) return false;
    feature.back() = feature.back() == '+' ? '-' : '+';
    return includes(split(gpu.gfx, ":"), feature);
  });
}

}  // namespace

GpuNames GpuNames::from(const Value& data) {
  GpuNames table;
  table.ignored_ = split(data["ignored"].text(), " ");
  table.suffixes_ = split(data["suffixes"].text(), " ");
  for (const auto& [family, archs] : data["families"].members())
    table.names_.push_back({family, table.tokens_of(family), table_archs(archs.text(), archs.line()), true});
  for (const auto& [key, products] : data["products"].members()) {
    const Archs archs = table_archs(key, products.line());
    append(table.known_, archs);
    for (const std::string& product : split(join(products.strings(), ","), ","))
      table.names_.push_back({std::string(trim(product)), table.tokens_of(product), archs});
  }
  table.known_ = tidy(table.known_);
  return table;
}

// Runs of letters and runs of digits, so that `RTX3090Ti` and `rtx-3090 ti` are alike.
Strings GpuNames::tokens_of(std::string_view text) const {
  Strings tokens;
  char last = ' ';
  for (const char c : lower(text)) {
    const bool goes_on = (is_digit(c) && is_digit(last)) || (is_letter(c) && is_letter(last));
    if (goes_on)
      tokens.back() += c;
    else if (is_digit(c) || is_letter(c))
      tokens.emplace_back(1, c);
    last = c;
  }
  std::erase_if(tokens, [&](const std::string& token) { return includes(ignored_, token); });
  return tokens;
}

const GpuNames::Name* GpuNames::longest_match(const Strings& tokens) const {
  const Name* best = nullptr;
  for (const Name& name : names_) {
    const bool matches = !name.tokens.empty() && name.tokens.size() <= tokens.size() &&
                         std::equal(name.tokens.begin(), name.tokens.end(), tokens.begin());
    if (matches && (best == nullptr || name.tokens.size() > best->tokens.size())) best = &name;
  }
  return best;
}

// A number counts beside such a word, as in `80GB` or `SXM4`.
bool GpuNames::only_suffixes(std::span<const std::string> tokens) const {
  const auto is_unit = [&](std::size_t i) {
    return i < tokens.size() && includes({"gb", "sxm", "hbm"}, tokens[i]);
  };
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool measure = tokens[i].size() <= 3 && all_digits(tokens[i]) &&
                         (is_unit(i + 1) || (i > 0 && tokens[i].size() == 1 && is_unit(i - 1)));
    if (!measure && !includes(suffixes_, tokens[i])) return false;
  }
  return true;
}

Archs GpuNames::find(std::string_view name) const {
  for (const std::string_view line : product_lines)
    if (const Name* found = longest_match(tokens_of(fmt::format("{}{}", line, name)))) return found->archs;
  return {};
}

bool GpuNames::knows(const Arch& arch) const {
  return arch.processor().ends_with("-generic") || std::ranges::find(known_, bare_chip(arch)) != known_.end();
}

bool GpuNames::is_plausible(const Arch& arch) const {
  if (arch.is_amd()) return true;
  if ((arch.suffix == 'a' && arch.sm < 90) || (arch.suffix == 'f' && arch.sm < 100)) return false;
  const int newest = std::ranges::max(known_, {}, &Arch::sm).sm;
  return knows(arch) || (arch.sm > newest && arch.sm < 2 * newest);
}

void GpuNames::refuse(const std::string& item) const {
  Strings candidates = to_strings(known_);
  for (const Name& name : names_) candidates.push_back(name.text);
  std::string closest = nearest(item, candidates);
  // By number where there is one: 8.5 is nearer to 8.6 than to 3.5.
  std::optional<Arch> arch = parse_code(item);
  if (!arch) arch = Arch::parse(item + ".0");
  if (arch && !arch->is_amd())
    closest = std::ranges::min(known_, {}, [&](const Arch& known) {
                return known.is_amd() ? 1000 : std::abs(known.sm - arch->sm);
              }).to_string();
  throw Error::usage(fmt::format("`{}` is no GPU architecture, family or product", printable(item)), "",
                     fmt::format("did you mean `{}`?", closest));
}

Archs GpuNames::take_item(std::span<const std::string>& words) const {
  if (const std::optional<Arch> arch = parse_code(words.front())) {
    if (!is_plausible(*arch)) refuse(words.front());
    words = words.subspan(1);
    return {*arch};
  }
  for (std::size_t count = std::min(words.size(), longest_name); count > 0; --count) {
    if (std::ranges::count(words.first(count), "+PTX") > 0) continue;
    const std::string text = join({words.begin(), words.begin() + static_cast<std::ptrdiff_t>(count)}, " ");
    for (const std::string_view line : product_lines) {
      const Strings tokens = tokens_of(fmt::format("{}{}", line, text));
      const Name* name = longest_match(tokens);
      if (name == nullptr || !only_suffixes(std::span(tokens).subspan(name->tokens.size()))) continue;
      words = words.subspan(count);
      return name->archs;
    }
  }
  // The unknown name ends where something known begins.
  Strings unknown{words.front()};
  for (const std::string& word : words.subspan(1, std::min(words.size(), longest_name) - 1)) {
    if (word == "+PTX" || parse_code(word) || longest_match(tokens_of(word)) != nullptr) break;
    unknown.push_back(word);
  }
  refuse(join(unknown, " "));
}

Archs GpuNames::parse_list(std::string_view text, const std::optional<Archs>& native_gpus) const {
  Archs archs;
  for (const std::string& piece : split(text, ",;|/\r\n[]\"'")) {
    const Strings all_words = list_words(piece);
    for (std::span<const std::string> words = all_words; !words.empty();) {
      Archs item;
      if (native_gpus && lower(words.front()) == "native") {
        item = *native_gpus;
        words = words.subspan(1);
      } else if (words.front() != "+PTX") {
        item = take_item(words);
      } else if (archs.empty() || archs.back().is_amd()) {
        throw Error::usage("`+PTX` must follow an NVIDIA architecture", "", "write it like `9.0+PTX`");
      } else {
        archs.back().ptx = true;
        words = words.subspan(1);
      }
      append(archs, item);
    }
  }
  return tidy(archs);
}

std::string GpuNames::products_of(const Arch& arch) const {
  Strings products;
  for (const Name& name : names_)
    if (!name.family && name.archs == Archs{bare_chip(arch)} && products.size() < 3)
      products.push_back(name.text);
  return join(products, ", ");
}

std::string GpuNames::family_of(const Arch& arch) const {
  for (const Name& name : names_)
    if (name.family && std::ranges::count(name.archs, bare_chip(arch)) > 0) return name.text;
  return {};
}

bool machine_code_runs_on(const Arch& code, const Arch& gpu) {
  if (code.is_amd() != gpu.is_amd()) return false;
  if (code.is_amd())
    return features_agree(code, gpu) &&
           (code.processor() == gpu.processor() || generic_target_covers(code.processor(), gpu.processor()));
  // CUDA 13 renamed 10.1 to 11.0.
  if (std::minmax({code.sm, gpu.sm}) == std::pair{101, 110}) return true;
  if (code.suffix == 'a' || is_jetson(code.sm) || is_jetson(gpu.sm)) return code.sm == gpu.sm;
  return code.sm / 10 == gpu.sm / 10 && code.sm <= gpu.sm;
}

bool ptx_runs_on(const Arch& code, const Arch& gpu) {
  if (code.is_amd() || gpu.is_amd()) return false;
  return code.suffix == '\0' ? code.sm <= gpu.sm : machine_code_runs_on(code, gpu);
}

Archs tidy(Archs archs) {
  // By length first, so that gfx942 comes before gfx1100.
  const auto chip = [](const Arch& arch) {
    return std::tuple(arch.processor().size(), arch.gfx, arch.sm, arch.suffix);
  };
  std::ranges::sort(archs, {}, [&](const Arch& arch) { return std::pair(chip(arch), !arch.ptx); });
  archs.erase(std::ranges::unique(archs, {}, chip).begin(), archs.end());
  return archs;
}

}  // namespace gpuwheel
