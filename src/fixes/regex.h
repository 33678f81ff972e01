// A fix's regular expression. Only regex.cpp knows the library, RE2, whose time is linear in the text.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwheel::fixes {

// The whole match, then each group. The pieces point into the text that was searched.
using Groups = std::vector<std::string_view>;

// `^` and `$` match at the ends of each line. The pattern is compiled when it is first used, because a
// launcher needs few of the table's. Safe to use from several threads.
class Regex {
 public:
  Regex() = default;  // matches nothing
  explicit Regex(std::string pattern);

  bool empty() const { return !state_; }
  // Why the pattern is no regular expression; empty when it is one.
  std::string problem() const;
  bool is_in(std::string_view text) const;
  std::optional<Groups> find(std::string_view text, std::size_t from = 0) const;
  std::optional<Groups> match_whole(std::string_view text) const;
  std::vector<Groups> find_all(std::string_view text) const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

// `replacement` with `\0` to `\9` replaced by the groups.
std::string fill_in(std::string_view replacement, const Groups& groups);

}  // namespace gpuwheel::fixes
