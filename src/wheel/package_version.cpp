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
    text = without_separator(rest);
    return take_number(text).value_or(0);
  }
  return std::nullopt;
}

std::string normal_local(std::string_view spelled) {
  Strings segments = split(lower(spelled), ".");
  for (std::string& segment : segments)
    if (all_digits(segment)) segment.erase(0, std::min(segment.find_first_not_of('0'), segment.size() - 1));
  return join(segments, ".");
}

// Whether the epoch and the first `count` numbers are equal.
bool begins_like(PackageVersion version, PackageVersion start, std::size_t count) {
  version.release.resize(count);
  start.release.resize(count);
  return version.epoch == start.epoch && version.release == start.release;
}

// `<3` leaves out 3.0rc1, although that sorts before 3.
bool is_below(const PackageVersion& version, PackageVersion bound) {
  if (!bound.is_prerelease()) bound.dev = 0;
  return std::is_lt(version.compare_public(bound));
}

// `>2.7` leaves out 2.7.post1, although that sorts after 2.7.
bool is_above(const PackageVersion& version, const PackageVersion& bound) {
  const bool is_post_of_bound = !bound.post && !bound.dev && version.epoch == bound.epoch &&
                                version.release == bound.release && version.pre == bound.pre;
  return std::is_gt(version.compare_public(bound)) && !is_post_of_bound;
}

// `>=` and `2.1` of ` >= 2.1`.
std::pair<std::string_view, std::string_view> split_specifier(std::string_view specifier) {
  specifier = trim(specifier);
  for (const std::string_view sign : {"===", "==", "!=", "~=", "<=", ">=", "<", ">"})
    if (consume(specifier, sign)) return {sign, trim(specifier)};
  return {"", specifier};
}

std::optional<bool> satisfies_one(const PackageVersion& version, std::string_view specifier) {
  auto [sign, text] = split_specifier(specifier);
  if (text.empty() || text.find_first_of(" \t\r\n;)") != std::string_view::npos) return std::nullopt;
  if (sign == "===") return lower(text) == version.to_string();
  const bool tests_equality = sign == "==" || sign == "!=";
  const bool wildcard = tests_equality && consume_suffix(text, ".*");
  const auto bound = PackageVersion::parse(text);
  if (!bound || (!bound->local.empty() && (wildcard || !tests_equality))) return std::nullopt;
  const auto order = version.compare_public(*bound);
  if (wildcard) {
    if (bound->is_prerelease() || bound->post) return std::nullopt;
    return begins_like(version, *bound, bound->release_parts) == (sign == "==");
  }
  if (tests_equality)
    return (std::is_eq(order) && (bound->local.empty() || bound->local == version.local)) == (sign == "==");
  if (sign == "~=" && bound->release_parts > 1)
    return std::is_gteq(order) && begins_like(version, *bound, bound->release_parts - 1);
  if (sign == "<=") return std::is_lteq(order);
  if (sign == ">=") return std::is_gteq(order);
  if (sign == "<") return is_below(version, *bound);
  if (sign == ">") return is_above(version, *bound);
  return std::nullopt;
}

}  // namespace

std::optional<bool> satisfies(const PackageVersion& version, std::string_view specifiers) {
  bool all = true;
  for (const std::string& specifier : split(specifiers, ",")) {
    if (trim(specifier).empty()) continue;
    const std::optional<bool> met = satisfies_one(version, specifier);
    if (!met) return std::nullopt;
    all = all && *met;
  }
  return all;
}

bool names_prerelease(std::string_view specifiers) {
  return std::ranges::any_of(split(specifiers, ","), [](const std::string& specifier) {
    const auto [sign, text] = split_specifier(specifier);
    const auto bound = PackageVersion::parse(text);
    return sign != "!=" && bound && bound->is_prerelease();
  });
}

bool admits_python(std::string_view requires_python, const Version& series) {
  constexpr int most_patch_releases = 40;
  for (int patch = 0; patch < most_patch_releases; ++patch) {
    const auto python = PackageVersion::parse(fmt::format("{}.{}.{}", series.major(), series.minor(), patch));
    if (!python || satisfies(*python, requires_python) != false) return true;
  }
  return false;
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
  version.release_parts = version.release.size();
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

std::string PackageVersion::to_string() const {
  std::string text = epoch == 0 ? "" : fmt::format("{}!", epoch);
  for (std::size_t i = 0; i < std::max({release.size(), release_parts, std::size_t{1}}); ++i)
    text += fmt::format("{}{}", i == 0 ? "" : ".", i < release.size() ? release[i] : 0);
  if (pre) text += fmt::format("{}{}{}", pre->first == 'c' ? "r" : "", pre->first, pre->second);
  if (post) text += fmt::format(".post{}", *post);
  if (dev) text += fmt::format(".dev{}", *dev);
  return local.empty() ? text : text + "+" + local;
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
