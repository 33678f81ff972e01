#include "explain/prefilter.h"

#include <algorithm>
#include <deque>

namespace gpuwheel::explain {
namespace {

constexpr std::size_t longest_literal = 32;

std::size_t shortest_of(const Strings& literals) {
  return literals.empty() ? 0 : std::ranges::min(literals, {}, &std::string::size).size();
}

// Reads a pattern from the left. Whatever it does not understand ends the current literal, which is always
// safe.
class LiteralReader {
 public:
  explicit LiteralReader(std::string_view pattern) : rest_(pattern) {}

  Strings alternatives(bool second_best = false) {
    Strings all;
    bool each_has_one = true;
    do {
      const Strings one = sequence(second_best);
      each_has_one = each_has_one && !one.empty();
      all.insert(all.end(), one.begin(), one.end());
    } while (consume(rest_, "|"));
    return each_has_one ? all : Strings{};
  }

 private:
  Strings sequence(bool second_best) {
    Strings best;
    Strings next_best;
    Strings run{""};  // the ways to spell the text since the last gap
    const auto offer = [&](const Strings& literals) {
      if (shortest_of(literals) > shortest_of(next_best)) next_best = literals;
      if (shortest_of(next_best) > shortest_of(best)) std::swap(best, next_best);
    };
    while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
      const Item item = take_item();
      const Repeat repeat = take_repeat();
      if (item.exact && repeat == Repeat::once && run.size() * item.literals.size() <= 64) {
        run = product(run, item.literals);
        continue;
      }
      offer(run);
      run = {""};
      if (repeat != Repeat::optional) offer(item.literals);
    }
    offer(run);
    if (second_best && shortest_of(next_best) > 1) best = next_best;
    for (std::string& literal : best) literal.resize(std::min(literal.size(), longest_literal));
    return best;
  }

  struct Item {
    Strings literals;
    bool exact = false;  // whether they are the whole of what it matches
  };
  enum class Repeat { once, optional, many };

  static Strings product(const Strings& heads, const Strings& tails) {
    Strings result;
    for (const std::string& head : heads)
      for (const std::string& tail : tails) result.push_back(head + tail);
    return result;
  }

  static bool is_word_character(char c) { return is_letter(c) || is_digit(c); }

  char take() {
    if (rest_.empty()) return '\0';
    const char c = rest_[0];
    rest_.remove_prefix(1);
    return c;
  }

  Item take_item() {
    const char c = take();
    if (c == '(') return take_group();
    if (c == '\\') return is_word_character(take()) ? Item{} : Item{{""}, true};
    if (c == '[') {
      while (!rest_.empty() && !consume(rest_, "]"))
        if (take() == '\\') take();
      return {};
    }
    if (c == '.' || static_cast<unsigned char>(c) >= 0x80) return {};
    return {{is_word_character(c) ? lower({&c, 1}) : ""}, true};
  }

  Item take_group() {
    const bool named = rest_.starts_with("?<") && rest_.size() > 2 && is_letter(rest_[2]);
    if (named) rest_.remove_prefix(rest_.find('>') + 1);
    if (!consume(rest_, "?-i:")) consume(rest_, "?:");
    const bool looks_around = rest_.starts_with('?');
    const std::string_view body = rest_;
    const Strings literals = alternatives();
    const std::string_view text = body.substr(0, body.size() - rest_.size());
    take();
    if (looks_around) return {};
    const bool plain = std::ranges::all_of(
        text, [](char c) { return is_word_character(c) || contains("| _-:\"/", {&c, 1}); });
    const bool whole =
        std::ranges::all_of(literals, [](const std::string& one) { return one.size() < longest_literal; });
    return {literals, plain && whole && !literals.empty()};
  }

  Repeat take_repeat() {
    Repeat repeat = Repeat::once;
    if (consume(rest_, "{")) {
      repeat = rest_.starts_with('0') ? Repeat::optional : Repeat::many;
      rest_.remove_prefix(rest_.find('}') + 1);
    } else if (consume(rest_, "?") || consume(rest_, "*")) {
      repeat = Repeat::optional;
    } else if (consume(rest_, "+")) {
      repeat = Repeat::many;
    }
    if (repeat != Repeat::once && !consume(rest_, "?")) consume(rest_, "+");
    return repeat;
  }

  std::string_view rest_;
};

}  // namespace

Strings required_literals(std::string_view pattern) {
  return LiteralReader(pattern).alternatives();
}

Strings further_literals(std::string_view pattern) {
  return LiteralReader(pattern).alternatives(true);
}

Prefilter::Prefilter(const std::vector<Strings>& literals) : next_(symbols), ending_(1) {
  for (int i = 0; i < 26; ++i) symbol_of_['a' + i] = symbol_of_['A' + i] = static_cast<std::uint8_t>(1 + i);
  for (int i = 0; i < 10; ++i) symbol_of_['0' + i] = static_cast<std::uint8_t>(27 + i);
  for (std::uint32_t pattern = 0; pattern < literals.size(); ++pattern) {
    for (const std::string& literal : literals[pattern]) {
      std::uint32_t row = 0;
      for (const unsigned char c : literal) {
        const std::size_t entry = row * symbols + symbol_of_[c];
        if (next_[entry] == 0) {
          next_[entry] = static_cast<std::uint32_t>(ending_.size());
          next_.resize(next_.size() + symbols);
          ending_.emplace_back();
        }
        row = next_[entry];
      }
      ending_[row].push_back(pattern);
    }
  }
  link_failures();
  for (std::uint32_t& entry : next_)
    entry = static_cast<std::uint32_t>(entry * symbols) | (ending_[entry].empty() ? 0 : ends_here);
}

void Prefilter::link_failures() {
  std::deque<std::pair<std::uint32_t, std::uint32_t>> queue{
      {0, 0}};  // a row, and that of its longest proper suffix
  for (; !queue.empty(); queue.pop_front()) {
    const auto [row, suffix] = queue.front();
    if (row != 0) ending_[row].insert(ending_[row].end(), ending_[suffix].begin(), ending_[suffix].end());
    next_[row * symbols] = row;
    for (std::size_t symbol = 1; symbol < symbols; ++symbol) {
      const std::uint32_t fallback = row == 0 ? 0 : next_[suffix * symbols + symbol];
      std::uint32_t& entry = next_[row * symbols + symbol];
      if (entry == 0)
        entry = fallback;
      else
        queue.emplace_back(entry, fallback);
    }
  }
}

void Prefilter::candidates(std::string_view text, std::vector<std::uint32_t>& found) const {
  found.clear();
  const std::uint32_t* next = next_.data();
  const std::uint8_t* symbol_of = symbol_of_.data();
  std::uint32_t at = 0;
  for (const unsigned char c : text) {
    const std::uint8_t symbol = symbol_of[c];
    at = next[at + symbol];
    if (at < ends_here) [[likely]]
      continue;
    at -= ends_here;
    if (symbol != 0) found.insert(found.end(), ending_[at / symbols].begin(), ending_[at / symbols].end());
  }
  if (found.size() < 2) return;
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
}

}  // namespace gpuwheel::explain
