#include "explain/facts.h"

#include "base/error.h"
#include "explain/derive.h"
#include "model/version.h"

namespace gpuwheel::explain {

Facts facts_in(const Pattern& pattern, std::string_view plain) {
  Facts facts;
  for (auto match = pattern.find(plain); match; match = pattern.find(plain, match->end)) {
    for (const auto& [name, value] : pattern.captures(plain, match->begin)) {
      std::string& kept = facts.try_emplace(name, value).first->second;
      if (name.starts_with("oldest_") && Version::leading(value) < Version::leading(kept)) kept = value;
    }
    if (match->end == match->begin) break;
  }
  return facts;
}

Facts facts_at(const MatchedLine& matched_line, const Rules& rules, const Facts& of_log) {
  Strings nearest_first{matched_line.text};
  nearest_first.insert(nearest_first.end(), matched_line.before.rbegin(), matched_line.before.rend());
  append(nearest_first, matched_line.after);
  Facts facts = matched_line.captures;
  for (const std::string& line : nearest_first) {
    const std::string plain = plain_form(line);
    for (const Rule& rule : rules.rules)
      if (rule.role == Role::fact) facts.merge(facts_in(rule.pattern, plain));
    for (const Pattern& pattern : rules.nearby_facts) facts.merge(facts_in(pattern, plain));
  }
  facts.insert(of_log.begin(), of_log.end());
  derive_facts(facts);
  return facts;
}

bool holds(std::string_view condition, const Facts& facts) {
  const Strings words = split(condition, " ");
  if (words.size() == 1) return facts.contains(words[0]);
  if (words.size() != 3 || (words[1] != "<" && words[1] != ">="))
    throw Error::usage(fmt::format("cannot read the condition `{}`", condition), {},
                       "write `NAME`, `A < B` or `A >= B`");
  const auto version_of = [&](const std::string& word) {
    return Version::leading(facts.contains(word) ? facts.at(word) : word);
  };
  const Version left = version_of(words[0]);
  const Version right = version_of(words[2]);
  return !left.empty() && !right.empty() && (left < right) == (words[1] == "<");
}

std::optional<std::string> fill_in(std::string_view pattern, const Facts& facts) {
  bool complete = true;
  std::string text = expand_template(pattern, [&](std::string_view name) {
    const auto found = facts.find(name);
    complete = complete && found != facts.end();
    return found == facts.end() ? std::string() : found->second;
  });
  return complete ? std::optional(std::move(text)) : std::nullopt;
}

}  // namespace gpuwheel::explain
