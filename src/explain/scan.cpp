#include "explain/scan.h"

#include <algorithm>
#include <array>

#include "base/unicode.h"
#include "explain/facts.h"
#include "explain/statements.h"
#include "io/text_file.h"
#include "platform/code_page.h"

namespace gpuwheel::explain {
namespace {

constexpr std::uint64_t reach = 8;  // of a line's context, each way
constexpr int longest_aside = 30;
// Bounds on the slow steps, which a huge log could otherwise ask for on every line.
constexpr int most_context_checks = 500;
constexpr int most_code_page_guesses = 500;

// A log does not say which code page it is in, but the tools' usual words do.
class LegacyDecoder {
 public:
  explicit LegacyDecoder(const std::vector<CodePage>& pages) : pages_(pages) {}

  std::string decode(std::string_view bytes) {
    if (is_utf8(bytes)) return std::string(bytes);
    if (known_ == 0 && ++guesses_ <= most_code_page_guesses) known_ = guess(bytes);
    const auto text = known_ == 0 ? std::nullopt : from_code_page(bytes, known_);
    return text ? *text : decode_text(bytes);
  }

 private:
  int guess(std::string_view bytes) const {
    for (const CodePage& page : pages_) {
      const std::string text = from_code_page(bytes, page.number).value_or("");
      if (std::ranges::any_of(page.words, [&](const std::string& word) { return contains(text, word); }))
        return page.number;
    }
    return 0;
  }

  const std::vector<CodePage>& pages_;
  int known_ = 0;
  int guesses_ = 0;
};

class Scanner {
 public:
  explicit Scanner(const Rules& rules)
      : rules_(rules),
        decoder_(rules.code_pages),
        spent_(rules.rules.size()),
        context_checks_(rules.signs.size()) {}

  // A line is examined only once those after it have come.
  void add(Statement& statement) {
    std::swap(at(count_++), statement);
    if (count_ > reach) examine(count_ - reach - 1);
  }

  Evidence finish() {
    const std::uint64_t tail = count_ - std::min(count_, reach);
    for (std::uint64_t index = tail; index < count_; ++index) examine(index);
    evidence_.last_lines = texts(tail, count_);
    return std::move(evidence_);
  }

 private:
  Statement& at(std::uint64_t index) { return window_[index % window_.size()]; }

  Strings texts(std::uint64_t from, std::uint64_t to) {
    Strings result;
    for (; from < to; ++from) result.push_back(decoder_.decode(at(from).text));
    return result;
  }

  Sighting sighting(const Rule& rule, const Match& match) {
    return {at(index_).line_at(match.begin),
            match.begin,
            texts(index_ - std::min(index_, reach), index_),
            decoder_.decode(at(index_).text),
            texts(index_ + 1, std::min(count_, index_ + reach + 1)),
            rule.pattern.captures(plain_)};
  }

  void examine(std::uint64_t index) {
    index_ = index;
    const std::string& text = at(index).text;
    if (aside_ > 0) aside_ = rules_.aside_end.find(text) ? 0 : aside_ - 1;
    rules_.prefilter.candidates(text, candidates_);
    std::erase_if(candidates_, [&](std::uint32_t rule) { return spent_[rule] != 0; });
    if (candidates_.empty()) return;
    rules_.further_filter.candidates(text, confirmed_);
    std::erase_if(candidates_,
                  [&](std::uint32_t rule) { return !std::ranges::binary_search(confirmed_, rule); });
    if (candidates_.empty()) return;
    plain_ = plain_form(decoder_.decode(text));
    role_.reset();
    for (const std::uint32_t number : candidates_) {
      const Rule& rule = rules_.rules[number];
      if (rule.role < Role::sign && role_) continue;
      const std::optional<Match> match = rule.pattern.find(plain_);
      if (!match) continue;
      if (rule.role == Role::fact) {
        evidence_.facts.merge(facts_in(rule.pattern, plain_));
        spent_[number] = 1;
      } else if (rule.role == Role::sign) {
        see_sign(number, *match);
      } else {
        see_role(rule, *match);
      }
    }
  }

  bool says_error() const { return contains(lower(plain_), "error"); }

  bool is_harmless(const Match& match) const {
    return rules_.harmless.find(std::string_view(plain_).substr(0, match.begin)).has_value();
  }

  void see_sign(std::uint32_t number, const Match& match) {
    const Rule& rule = rules_.rules[number];
    const Sign& sign = rules_.signs[rule.sign];
    if (role_ == Role::noise) return;
    if (sign.strength <= Strength::likely && (aside_ > 0 || is_harmless(match))) return;
    Sighting seen = sighting(rule, match);
    if (sign.near || sign.not_near) {
      if (++context_checks_[rule.sign] > most_context_checks) spent_[number] = 1;
      const std::string context =
          plain_form(fmt::format("{} {} {}", join(seen.before, " "), seen.text, join(seen.after, " ")));
      if ((sign.near && !sign.near->find(context)) || (sign.not_near && sign.not_near->find(context))) return;
      if (sign.near) seen.captures.merge(sign.near->captures(context));
    }
    // An exception or an installer's error ends its program, whatever succeeds later.
    const bool is_fatal = role_ == Role::exception || (role_ == Role::vague_error && says_error());
    if (sign.strength <= Strength::likely && is_fatal) evidence_.current.failed = true;
    evidence_.current.signs.try_emplace(rule.sign, std::move(seen));
    spent_[number] = 1;
  }

  void see_role(const Rule& rule, const Match& match) {
    const bool is_error = rule.role > Role::noise && rule.role <= Role::vague_error;
    if ((is_error && is_harmless(match)) || (rule.role == Role::vague_error && aside_ > 0 && !says_error()))
      return;
    role_ = rule.role;
    if (is_error) {
      aside_ = 0;
      if (!evidence_.current.errors.contains(rule.role))
        evidence_.current.errors.emplace(rule.role, sighting(rule, match));
    }
    if (rule.role == Role::summary) see_summary(rule);
    if (rule.role == Role::success) see_success();
    if (rule.role == Role::aside) aside_ = longest_aside;
    if (rule.role == Role::excuse) evidence_.current.failed = false;
    if (rule.role == Role::retry) retried_ = retried_ || names_failed_package();
  }

  void see_summary(const Rule& rule) {
    evidence_.current.failed = true;
    retried_ = false;
    if (failed_package_.empty()) failed_package_ = lower(rule.pattern.captures(plain_)["package"]);
  }

  bool names_failed_package() const {
    return !failed_package_.empty() &&
           contains(replace_all(lower(plain_), "_", "-"), replace_all(failed_package_, "_", "-"));
  }

  // A success undoes a failure only when it is the same package's second try. Otherwise it is another job's.
  void see_success() {
    Stretch& current = evidence_.current;
    if (current.failed && !(retried_ && names_failed_package())) return;
    if (current.signs.empty() && current.errors.empty()) return;
    current.signs.merge(evidence_.earlier.signs);
    current.errors.merge(evidence_.earlier.errors);
    evidence_.earlier = std::move(current);
    current = {};
    failed_package_.clear();
    retried_ = false;
    for (std::size_t number = 0; number < spent_.size(); ++number)
      if (rules_.rules[number].role == Role::sign) spent_[number] = 0;
  }

  const Rules& rules_;
  LegacyDecoder decoder_;
  Evidence evidence_;
  std::vector<std::uint8_t> spent_;  // by rule: it has nothing more to tell
  std::vector<int> context_checks_;  // by sign
  std::array<Statement, 4 * reach> window_;
  std::uint64_t count_ = 0;
  int aside_ = 0;  // lines left
  std::string failed_package_;
  bool retried_ = false;

  // Of the line that is being examined.
  std::uint64_t index_ = 0;
  std::vector<std::uint32_t> candidates_;
  std::vector<std::uint32_t> confirmed_;
  std::string plain_;
  std::optional<Role> role_;
};

}  // namespace

Evidence scan_log(const Rules& rules, const ReadBytes& read) {
  Scanner scanner(rules);
  read_statements(read, [&](Statement& statement) { scanner.add(statement); });
  return scanner.finish();
}

}  // namespace gpuwheel::explain
