#include "fixes/regex.h"

#include <re2/re2.h>

#include <mutex>

#include "base/text.h"

namespace gpuwheel::fixes {

struct Regex::State {
  const RE2& compiled() {
    std::call_once(once, [this] {
      RE2::Options options(RE2::Latin1);  // source files come in any encoding
      options.set_log_errors(false);
      regex.emplace("(?m)" + pattern, options);
    });
    return *regex;
  }

  std::optional<Groups> match(std::string_view text, std::size_t from, RE2::Anchor anchor) {
    const int count = compiled().NumberOfCapturingGroups() + 1;
    std::vector<re2::StringPiece> pieces(std::max(count, 1));
    if (!compiled().Match({text.data(), text.size()}, from, text.size(), anchor, pieces.data(), count))
      return std::nullopt;
    Groups groups;
    for (const re2::StringPiece& piece : pieces) groups.emplace_back(piece.data(), piece.size());
    return groups;
  }

  std::string pattern;
  std::once_flag once;
  std::optional<RE2> regex;
};

Regex::Regex(std::string pattern) {
  if (pattern.empty()) return;
  state_ = std::make_shared<State>();
  state_->pattern = std::move(pattern);
}

std::string Regex::problem() const {
  return state_ ? state_->compiled().error() : "";
}

bool Regex::is_in(std::string_view text) const {
  return state_ && RE2::PartialMatch({text.data(), text.size()}, state_->compiled());
}

std::optional<Groups> Regex::find(std::string_view text, std::size_t from) const {
  return state_ && from <= text.size() ? state_->match(text, from, RE2::UNANCHORED) : std::nullopt;
}

std::optional<Groups> Regex::match_whole(std::string_view text) const {
  return state_ ? state_->match(text, 0, RE2::ANCHOR_BOTH) : std::nullopt;
}

std::vector<Groups> Regex::find_all(std::string_view text) const {
  std::vector<Groups> matches;
  for (std::size_t from = 0; const std::optional<Groups> groups = find(text, from);) {
    const std::string_view whole = groups->front();
    from = static_cast<std::size_t>(whole.data() - text.data()) + std::max<std::size_t>(whole.size(), 1);
    matches.push_back(*groups);
  }
  return matches;
}

std::string fill_in(std::string_view replacement, const Groups& groups) {
  std::string text;
  for (std::size_t i = 0; i < replacement.size(); ++i) {
    if (replacement[i] != '\\' || i + 1 == replacement.size() || !is_digit(replacement[i + 1])) {
      text += replacement[i];
    } else if (const auto number = static_cast<std::size_t>(replacement[++i] - '0'); number < groups.size()) {
      text += groups[number];
    }
  }
  return text;
}

}  // namespace gpuwheel::fixes
