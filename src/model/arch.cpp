#include "model/arch.h"

#include "base/text.h"

namespace gpuwheel {

std::optional<Arch> Arch::parse(std::string_view text) {
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  Arch arch;
  if (consume(rest, "gfx")) {
    if (rest.size() < 3 || !is_digit(rest[0]) ||
        rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-+:") != std::string_view::npos)
      return std::nullopt;
    arch.gfx = lowered;
    return arch;
  }
  arch.ptx = consume_suffix(rest, "+ptx");
  if (consume(rest, "compute")) arch.ptx = true;
  for (const std::string_view prefix : {"sm", "_", "-"}) consume(rest, prefix);
  if (rest.ends_with('a') || rest.ends_with('f')) {
    arch.suffix = rest.back();
    rest.remove_suffix(1);
  }
  std::string digits(rest);
  if (digits.size() > 2 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);
  if (!all_digits(digits) || digits.size() > 3) return std::nullopt;
  arch.sm = std::stoi(digits);
  // `12` could be 12.0 mistyped; nothing below 3.0 is of any use.
  if (arch.sm < 30) return std::nullopt;
  return arch;
}

std::string Arch::to_string() const {
  if (is_amd()) return gfx;
  return fmt::format("{}.{}{}{}", sm / 10, sm % 10, std::string(suffix == '\0' ? 0 : 1, suffix),
                     ptx ? "+PTX" : "");
}

std::string Arch::code_name() const {
  return is_amd() ? gfx : fmt::format("sm_{}{}", sm, std::string(suffix == '\0' ? 0 : 1, suffix));
}

}  // namespace gpuwheel
