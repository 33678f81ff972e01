#include "fixes/fix.h"

#include <algorithm>

namespace gpuwheel::fixes {
namespace {

constexpr std::string_view torch_variable = "GPUWHEEL_FOR_TORCH";
constexpr std::string_view cuda_variable = "GPUWHEEL_FOR_CUDA";
constexpr std::string_view archs_variable = "GPUWHEEL_FOR_ARCHS";
constexpr std::string_view skipped_variable = "GPUWHEEL_SKIP_FIXES";

// The names that GCC, Clang, nvcc or cl calls undeclared, without `std::`. A quote is one to three bytes.
Strings undeclared_names(std::string_view messages) {
  static const Regex message(
      R"re(error(?: #\d+)? ?: (?:)re"
      R"re(\W{1,3}(?:std::)?([\w:]+)\W{1,3} (?:was not declared|has not been declared|does not name a|undeclared|)re"
      R"re(is not a member of|in namespace \W))re"
      R"re(|(?:identifier|use of undeclared identifier|unknown type name|no (?:member|template|type) named) )re"
      R"re(\W{1,3}(?:std::)?([\w:]+))re"
      R"re(|namespace "\w+" has no member (?:class )?"(\w+)|there are no arguments to \W{1,3}(\w+)))re"
      R"re(|error C(?:2065|3861|2039|2061|2146|3646|2079)\b[^\n]*?'(\w+)'(?::|\r?$))re");
  Strings names;
  for (const Groups& groups : message.find_all(messages))
    for (std::size_t i = 1; i < groups.size(); ++i)
      if (!groups[i].empty()) names.emplace_back(groups[i]);
  return names;
}

bool is_at_least(const Version& version, const Version& least) {
  return least.empty() || (!version.empty() && version >= least);
}

}  // namespace

Target Target::from(const Variables& variables) {
  Target target{.os = variables.os(),
                .torch = Version::leading(variables.get(torch_variable)),
                .cuda = Version::leading(variables.get(cuda_variable)),
                .skipped = split(variables.get(skipped_variable), " ,"),
                .cuda_home = variables.get("CUDA_HOME")};
  for (const std::string& word : split(variables.get(archs_variable), " "))
    if (const std::optional<Arch> arch = Arch::parse(word)) target.archs.push_back(*arch);
  return target;
}

void Target::export_to(Variables& variables) const {
  variables.set(torch_variable, torch.to_string());
  variables.set(cuda_variable, cuda.to_string());
  variables.set(archs_variable, join(to_strings(archs), " "));
  variables.set(skipped_variable, join(skipped, " "));
}

bool is_skipped(const Strings& skipped, std::string_view id) {
  return std::ranges::any_of(skipped, [&](const std::string& glob) { return glob_match(glob, id); });
}

bool Fix::fits(const Target& target) const {
  return !is_skipped(target.skipped, id) && (systems.empty() || includes(systems, to_string(target.os))) &&
         is_at_least(target.torch, torch_since) && is_at_least(target.cuda, cuda_since) &&
         is_at_least(target.python, python_since);
}

bool Fix::is_unconditional() const {
  return source.empty() && script.empty() && symbols.empty() && error.empty() && undeclared.empty() &&
         variable.empty();
}

bool Fix::is_shown_by(std::string_view messages) const {
  if (error.is_in(messages)) return true;
  return !undeclared.empty() && std::ranges::any_of(undeclared_names(messages), [&](const std::string& word) {
    return undeclared.match_whole(word).has_value();
  });
}

}  // namespace gpuwheel::fixes
