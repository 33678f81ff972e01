#include "wheel/package_version.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace gpuwheel::wheel {
namespace {

std::optional<std::int64_t> take_number(std::string_view& text) {
  const std::size_t length = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto number = parse_integer(text.substr(0, length));
  if (number) text.remove_prefix(length);
  return number;
}

std::string_view without_separator(std::string_view text) {
  return text.substr(!text.empty() && contains("._-", text.substr(0, 1)) ? 1 : 0);
}

// A part such as `.post1`, `-rc.2` or `dev`, by any of its names.
std::optional<std::int64_t> take_part(std::string_view& text, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    std::string_view rest = without_separator(text);
    if (!consume(rest, name)) continue;
    text = rest;
    rest = without_separator(rest);
    const auto number = take_number(rest);
    if (number) text = rest;
    return number.value_or(0);
  }
  return std::nullopt;
}

std::string normal_local(std::string_view spelled) {
  Strings segments = split(lower(spelled), ".");
  for (std::string& segment : segments)
    if (all_digits(segment)) segment.erase(0, std::min(segment.find_first_not_of('0'), segment.size() - 1));
  return join(segments, ".");
}

// `start` has `count` parts, with any zeros at its end.
bool begins_like(const PackageVersion& version, PackageVersion start, std::size_t count) {
  std::vector<std::int64_t> release = version.release;
  release.resize(count);
  start.release.resize(count);
  return version.epoch == start.epoch && release == start.release;
}

std::optional<bool> satisfies_one(const PackageVersion& version, std::string_view specifier) {
  const std::string_view sign = specifier.substr(0, specifier.find_first_not_of("<>=!~"));
  std::string_view text = trim(specifier.substr(sign.size()));
  const bool wildcard = (sign == "==" || sign == "!=") && consume_suffix(text, ".*");
  const auto bound = PackageVersion::parse(text);
  if (!bound) return std::nullopt;
  const std::size_t parts = split(text.substr(0, text.find_first_not_of("v0123456789!.")), ".").size();
  const auto order = version.compare_public(*bound);
  const bool equal = wildcard ? begins_like(version, *bound, parts) : std::is_eq(order);
  if (sign == "==" || sign == "===") return equal;
  if (sign == "!=") return !equal;
  if (sign == "~=" && parts > 1) return std::is_gteq(order) && begins_like(version, *bound, parts - 1);
  if (sign == "<" || sign == "<=") return std::is_lt(order) || (equal && sign == "<=");
  if (sign == ">" || sign == ">=") return std::is_gt(order) || (equal && sign == ">=");
  return std::nullopt;
}

}  // namespace

std::optional<bool> satisfies(const PackageVersion& version, std::string_view specifiers) {
  bool all = true;
  for (const std::string& specifier : split(specifiers, ",")) {
    const std::optional<bool> met = satisfies_one(version, trim(specifier));
    if (!met) return std::nullopt;
    all = all && *met;
  }
  return all;
}

std::optional<std::string> spell_local(std::string_view label) {
  std::string dotted = replace_all(replace_all(label, "-", "."), "_", ".");
  const bool allowed =
      std::ranges::all_of(dotted, [](char c) { return is_letter(c) || is_digit(c) || c == '.'; });
  if (!allowed || dotted.empty() || dotted.front() == '.' || dotted.back() == '.' || contains(dotted, ".."))
    return std::nullopt;
  return dotted;
}

std::optional<PackageVersion> PackageVersion::parse(std::string_view text) {
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  PackageVersion version;
  if (const std::size_t plus = rest.find('+'); plus != std::string_view::npos) {
    const auto local = spell_local(rest.substr(plus + 1));
    if (!local) return std::nullopt;
    version.local = normal_local(*local);
    rest = rest.substr(0, plus);
  }
  consume(rest, "v");
  if (contains(rest, "!")) {
    const auto epoch = take_number(rest);
    if (!epoch || !consume(rest, "!")) return std::nullopt;
    version.epoch = *epoch;
  }
  do {
    const auto number = take_number(rest);
    if (!number) return std::nullopt;
    version.release.push_back(*number);
  } while (rest.size() > 1 && is_digit(rest[1]) && consume(rest, "."));
  while (!version.release.empty() && version.release.back() == 0) version.release.pop_back();

  if (const auto alpha = take_part(rest, {"alpha", "a"}))
    version.pre = {'a', *alpha};
  else if (const auto beta = take_part(rest, {"beta", "b"}))
    version.pre = {'b', *beta};
  else if (const auto candidate = take_part(rest, {"preview", "pre", "rc", "c"}))
    version.pre = {'c', *candidate};
  const bool bare_post = rest.size() > 1 && is_digit(rest[1]) && consume(rest, "-");
  version.post = bare_post ? take_number(rest) : take_part(rest, {"post", "rev", "r"});
  version.dev = take_part(rest, {"dev"});
  if (!rest.empty()) return std::nullopt;
  return version;
}

std::strong_ordering PackageVersion::compare_public(const PackageVersion& other) const {
  // 1.dev1 < 1a1.dev1 < 1a1 < 1 < 1.post1.dev1 < 1.post1
  const auto key = [](const PackageVersion& version) {
    const std::pair<char, std::int64_t> no_pre{version.dev && !version.post ? '0' : 'z', 0};
    return std::tuple(version.epoch, version.release, version.pre.value_or(no_pre), version.post.value_or(-1),
                      version.dev.value_or(INT64_MAX));
  };
  return key(*this) <=> key(other);
}

}  // namespace gpuwheel::wheel
