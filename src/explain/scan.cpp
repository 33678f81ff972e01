#include "explain/scan.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "explain/facts.h"
#include "explain/legacy_text.h"
#include "explain/statements.h"

namespace gpuwheel::explain {
namespace {

constexpr std::uint64_t context_lines = 8;           // before a line, and after it
constexpr std::uint64_t most_continuations = 2;      // the lines over which an error's message may run on
constexpr std::uint64_t longest_pasted_message = 2;  // in lines
constexpr std::size_t most_suspects = 8;
constexpr int longest_aside = 30;
// Bounds on the slow steps, which a huge log could otherwise ask for on every line.
constexpr std::size_t suspect_reach = 300;  // bytes of a line; a compiler's command has thousands
constexpr int most_context_checks = 500;
constexpr int most_fact_misses = 2000;

bool announces_error(std::string_view text) {
  if (!text.ends_with(':')) return false;
  return text.ends_with("Error:") || text.ends_with("its traceback):") ||
         text.starts_with("Error occurred when executing") ||
         (text.ends_with("(message):") && contains(text, "CMake Error"));
}

// Whether the message of `exception` is only the start of the one that `raise` quotes.
bool is_cut_from(std::string_view exception, std::string_view raise) {
  constexpr std::string_view mark = "Error:";
  const std::size_t at = exception.find(mark);
  const std::size_t quote = raise.find_first_of("'\"");
  if (at == std::string_view::npos || quote == std::string_view::npos) return false;
  std::string_view quoted = raise.substr(quote + 1);
  return consume(quoted, trim(exception.substr(at + mark.size()))) && !quoted.starts_with(raise[quote]);
}

bool is_real_error(std::optional<Role> role) {
  return role >= Role::source_error && role <= Role::exception;
}

// Spares most lines the pattern for commands.
bool has_command_flag(std::string_view text) {
  return contains(text, " -c ") || contains(text, " /c ") || contains(text, " -o ") ||
         contains(text, "/OUT:");
}

// Tells a package's second try, whose success undoes its failure, from another job's success.
class Attempts {
 public:
  // `named` holds the groups of the rule that matched.
  void see_failure(Facts named) {
    is_final_ = is_final_ || named.contains("final");
    if (named.contains("package")) building_.clear();
    if (failed_package_.empty()) failed_package_ = lower(named["package"]);
    // A step that fails inside a package's build was optional if that package is built all the same.
    retried_ = !is_final_ && !building_.empty();
  }

  void see_start(std::string_view line) {
    retried_ = !is_final_ && (retried_ || names(line, failed_package_));
  }
  void set_building(std::string_view package) { building_ = lower(package); }

  bool retried() const { return retried_; }
  bool is_undone_by(std::string_view success) const {
    return retried_ && names(success, failed_package_.empty() ? building_ : failed_package_);
  }

  void forget_failure() {
    failed_package_.clear();
    retried_ = false;
  }

 private:
  static bool names(std::string_view line, const std::string& package) {
    return !package.empty() && contains(replace_all(lower(line), "_", "-"), replace_all(package, "_", "-"));
  }

  std::string failed_package_;
  std::string building_;  // the package whose build began last
  bool retried_ = false;
  bool is_final_ = false;  // a whole job has failed, which no later one undoes
};

class Scanner {
 public:
  explicit Scanner(const Rules& rules)
      : rules_(rules),
        decoder_(rules.code_pages),
        disabled_(rules.rules.size()),
        misses_(rules.rules.size()),
        context_checks_(rules.signs.size()) {}

  // A line is examined only once the lines of its context have come.
  void add(Statement& statement) {
    std::swap(at(count_++), statement);
    if (count_ > context_lines) examine(count_ - context_lines - 1);
  }

  Evidence finish() {
    const std::uint64_t tail = count_ - std::min(count_, context_lines);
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

  MatchedLine matched_line(const Rule& rule, const Match& match) {
    const std::size_t column = match.begin - std::min(match.begin, lead_);
    return {at(index_).line_at(column),
            column,
            texts(index_ - std::min(index_, context_lines), index_),
            decoder_.decode(at(index_).text),
            texts(index_ + 1, std::min(count_, index_ + context_lines + 1)),
            rule.pattern.captures(plain_),
            decoder_.decode(command_),
            command_line_,
            role_};
  }

  void examine(std::uint64_t index) {
    index_ = index;
    const std::string& text = at(index).text;
    if (aside_ > 0) aside_ = rules_.aside_end.find(text) ? 0 : aside_ - 1;
    if (text == "!!") in_notice_ = !in_notice_;
    role_.reset();
    has_sign_ = false;
    const bool had_source_error = evidence_.current.errors.contains(Role::source_error);
    try_rules(text, stands_for_its_exception() ? "Error: " : "");
    if (!role_ && has_command_flag(text) && rules_.command.find(plain_)) {
      command_ = text;
      command_line_ = at(index).line;
    }
    if (lacks_its_error_mark() && !rules_.harmless.find(text)) try_rules(text, "Error: ");
    if (!has_sign_ && is_first_error())
      if (const std::string rest = continuation(); !rest.empty()) try_rules(text, "", rest);
    if (!had_source_error && evidence_.current.errors.contains(Role::source_error)) disable_symptoms();
  }

  // Rules know a project's own words by the `Error:` before them. That may end the line above, and whoever
  // pastes a message alone often leaves it out.
  bool lacks_its_error_mark() {
    if (index_ > 0 && announces_error(at(index_ - 1).text)) return true;
    const auto is_vague = [](const auto& error) { return error.first == Role::vague_error; };
    return count_ <= longest_pasted_message && role_.value_or(Role::vague_error) == Role::vague_error &&
           !has_sign_ && std::ranges::all_of(evidence_.current.errors, is_vague);
  }

  // A traceback that is cut off before or inside its last line still quotes the `raise` with the message.
  bool stands_for_its_exception() {
    const std::string& text = at(index_).text;
    if (index_ == 0 || index_ + 2 < count_ || !text.starts_with("raise ")) return false;
    return index_ + 1 == count_ || is_cut_from(at(index_ + 1).text, text);
  }

  bool is_first_error() {
    if (!is_real_error(role_)) return false;
    const auto first = evidence_.current.errors.find(*role_);
    return first != evidence_.current.errors.end() && first->second.line >= at(index_).line;
  }

  // uv and many exceptions break a message between words, and indent the rest like any other line.
  std::string continuation() {
    if (announces_error(at(index_).text)) return {};
    std::string rest;
    for (std::uint64_t next = index_ + 1; next < std::min(count_, index_ + 1 + most_continuations); ++next) {
      const std::string words = lower(at(next).text);
      if (contains(words, "error") || contains(words, "warn") || contains(words, "note:")) break;
      // Below its error a compiler quotes the source, which begins with no quote mark.
      if (role_ == Role::source_error && !plain_form(words).starts_with('"')) break;
      rest += " " + at(next).text;
    }
    return rest;
  }

  // With a `lead` or a `rest` around it, the line has its role already, and only signs are looked for.
  void try_rules(std::string_view text, std::string_view lead = {}, std::string_view rest = {}) {
    const bool is_bare = lead.empty() && rest.empty();
    lead_ = lead.size();
    plain_ = plain_form(decoder_.decode(text));
    const std::size_t own_end = lead_ + plain_.size();
    if (!is_bare) plain_ = fmt::format("{}{}{}", lead, plain_, plain_form(decoder_.decode(rest)));
    std::vector<int> candidates = rules_.prefilter.candidates(plain_);
    std::erase_if(candidates, [&](int number) {
      const Rule& rule = rules_.rules[number];
      return disabled_[number] != 0 || (rule.role == Role::suspect && (!is_bare || is_idle(rule)));
    });
    if (all_idle(candidates)) return;
    // A line's role matters to its signs, and so is settled only once a sign has matched.
    const auto has_role = [&](int number) { return rules_.rules[number].role < Role::sign; };
    const auto signs = std::ranges::find_if_not(candidates, has_role);
    roles_ = {is_bare ? candidates.begin() : signs, signs};
    if (!all_idle(roles_)) settle_role();
    for (const int number : std::span(signs, candidates.end())) {
      const Rule& rule = rules_.rules[number];
      const std::size_t reach = rule.role == Role::suspect ? suspect_reach : plain_.size();
      const std::optional<Match> match = rule.pattern.find(std::string_view(plain_).substr(0, reach));
      if (!match) {
        if (rule.role == Role::fact && ++misses_[number] == most_fact_misses) disabled_[number] = 1;
        continue;
      }
      if (rule.role == Role::fact) {
        evidence_.facts.merge(facts_in(rule.pattern, plain_));
        disabled_[number] = 1;
      } else if (rule.role == Role::suspect) {
        see_suspect(number, *match);
      } else if (match->begin < own_end) {
        settle_role();
        see_sign(number, past_its_quotation(rule, *match));
      }
    }
  }

  // After a compiler's error only a message that names its cause counts.
  void disable_symptoms() {
    for (std::size_t number = 0; number < disabled_.size(); ++number) {
      const Rule& rule = rules_.rules[number];
      if (rule.role == Role::sign && rules_.signs[rule.sign].strength != Strength::certain)
        disabled_[number] = 1;
    }
  }

  void settle_role() {
    for (const int number : std::exchange(roles_, {})) {
      const Rule& rule = rules_.rules[number];
      if (const std::optional<Match> match = rule.pattern.find(plain_)) see_role(rule, *match);
      if (role_) return;
    }
  }

  // Whether a match would change nothing, as with every error after a compiler's first.
  bool is_idle(const Rule& rule) const {
    const LogSection& current = evidence_.current;
    switch (rule.role) {
      case Role::noise:
        return true;
      case Role::source_error:
      case Role::tool_error:
      case Role::exception:
      case Role::vague_error:
        return aside_ == 0 && std::ranges::any_of(current.errors, [&](const auto& seen) {
                 return seen.first >= Role::source_error && seen.first <= rule.role;
               });
      case Role::success:
        if (current.failed) return !attempts_.retried();
        return current.signs.empty() && current.errors.empty() && evidence_.suspects.empty();
      case Role::suspect:
        return evidence_.suspects.size() == most_suspects || in_notice_ ||
               std::ranges::any_of(current.errors,
                                   [](const auto& seen) { return is_real_error(seen.first); });
      default:
        return false;
    }
  }

  bool all_idle(std::span<const int> numbers) const {
    return std::ranges::all_of(numbers, [&](int number) { return is_idle(rules_.rules[number]); });
  }

  bool says_error() const { return contains(lower(plain_), "error"); }

  bool is_harmless(const Match& match) const {
    for (std::size_t start = 0; start < match.begin;) {
      const auto harmless = rules_.harmless.find(std::string_view(plain_).substr(start, match.begin - start));
      if (!harmless) return false;
      const auto next = rules_.next_message.find(plain_, start + std::max<std::size_t>(harmless->end, 1));
      if (!next || next->begin >= match.end) return true;
      start = next->begin;
    }
    return false;
  }

  // A traceback that has lost its line ends holds its message twice: in the `raise`, and as the error.
  Match past_its_quotation(const Rule& rule, const Match& match) const {
    if (!is_harmless(match)) return match;
    const std::optional<Match> again = rule.pattern.find(plain_, match.end);
    return again && !is_harmless(*again) ? *again : match;
  }

  bool is_remark(const Match& match) const {
    return aside_ > 0 || is_harmless(match) || (!role_ && rules_.goes_on.find(plain_));
  }

  void see_suspect(int number, const Match& match) {
    settle_role();
    if (role_.value_or(Role::vague_error) != Role::vague_error || is_remark(match)) return;
    evidence_.suspects.push_back(matched_line(rules_.rules[number], match));
  }

  void see_sign(int number, const Match& match) {
    const Rule& rule = rules_.rules[number];
    const Sign& sign = rules_.signs[rule.sign];
    if (role_ == Role::noise) return;
    const bool remarks = is_remark(match);
    if (remarks && (sign.strength <= Strength::likely || sign.strength == Strength::general)) return;
    MatchedLine seen = matched_line(rule, match);
    seen.is_remark = remarks;
    if (sign.near || sign.not_near) {
      if (++context_checks_[rule.sign] > most_context_checks) disabled_[number] = 1;
      const std::string context =
          plain_form(fmt::format("{} {} {}", join(seen.before, " "), seen.text, join(seen.after, " ")));
      if ((sign.near && !sign.near->find(context)) || (sign.not_near && sign.not_near->find(context))) return;
      if (sign.near) seen.captures.merge(sign.near->captures(context));
    }
    // An exception or an installer's error ends its program, whatever succeeds later.
    const bool is_fatal = role_ == Role::exception || (role_ == Role::vague_error && says_error());
    if (sign.strength <= Strength::likely && is_fatal) evidence_.current.failed = true;
    has_sign_ = has_sign_ || sign.strength != Strength::general;
    keep_sign(number, std::move(seen));
  }

  // A weak sign counts most on the line of an error, which a program may have announced lines before.
  void keep_sign(int number, MatchedLine&& seen) {
    const std::size_t sign = rules_.rules[number].sign;
    LogSection& current = evidence_.current;
    const bool is_weak = rules_.signs[sign].strength > Strength::likely;
    const bool is_first = is_first_error();
    if (const auto kept = current.signs.find(sign); is_weak && kept != current.signs.end())
      if (is_first || (is_real_error(role_) && !is_real_error(kept->second.role))) current.signs.erase(kept);
    current.signs.try_emplace(sign, std::move(seen));
    if (!is_weak || is_first || ++context_checks_[sign] > most_context_checks) disabled_[number] = 1;
  }

  void see_role(const Rule& rule, const Match& match) {
    const bool is_error = rule.role > Role::noise && rule.role <= Role::vague_error;
    if ((is_error && is_harmless(match)) || (rule.role == Role::vague_error && aside_ > 0 && !says_error()))
      return;
    role_ = rule.role;
    if (is_error) {
      aside_ = 0;
      if (!evidence_.current.errors.contains(rule.role))
        evidence_.current.errors.emplace(rule.role, matched_line(rule, match));
    }
    if (rule.role == Role::summary) see_summary(rule);
    if (rule.role == Role::success) see_success();
    if (rule.role == Role::aside) aside_ = longest_aside;
    if (rule.role == Role::excuse) evidence_.current.failed = false;
    if (rule.role == Role::retry) see_attempt(rule);
  }

  void see_summary(const Rule& rule) {
    evidence_.current.failed = true;
    attempts_.see_failure(rule.pattern.captures(plain_));
  }

  void see_attempt(const Rule& rule) {
    attempts_.see_start(plain_);
    if (!evidence_.current.failed) attempts_.set_building(rule.pattern.captures(plain_)["package"]);
  }

  void see_success() {
    LogSection& current = evidence_.current;
    if (current.failed && !attempts_.is_undone_by(plain_)) return;
    evidence_.suspects.clear();
    if (current.signs.empty() && current.errors.empty()) return;
    current.signs.merge(evidence_.earlier.signs);
    current.errors.merge(evidence_.earlier.errors);
    evidence_.earlier = std::move(current);
    current = {};
    attempts_.forget_failure();
    for (std::size_t number = 0; number < disabled_.size(); ++number)
      if (rules_.rules[number].role == Role::sign) disabled_[number] = 0;
  }

  const Rules& rules_;
  LegacyDecoder decoder_;
  Evidence evidence_;
  std::vector<std::uint8_t> disabled_;  // by rule: further matches of the rule would add nothing
  std::vector<int> misses_;             // by rule
  std::vector<int> context_checks_;     // by sign
  std::array<Statement, 4 * context_lines> window_;
  std::uint64_t count_ = 0;
  int aside_ = 0;           // the lines that are left of a warning of several lines
  bool in_notice_ = false;  // setuptools puts its long warnings between two lines of `!!`
  Attempts attempts_;
  std::string command_;
  std::uint64_t command_line_ = 0;

  // Of the line that is being examined.
  std::uint64_t index_ = 0;
  std::span<const int> roles_;  // the rules that are still to be tried for the line's role
  std::string plain_;
  std::size_t lead_ = 0;  // the bytes of `Error: ` that examine() put before the line
  std::optional<Role> role_;
  bool has_sign_ = false;  // other than a general one
};

}  // namespace

Evidence scan_log(const Rules& rules, const ReadBytes& read) {
  Scanner scanner(rules);
  read_statements(read, [&](Statement& statement) { scanner.add(statement); });
  return scanner.finish();
}

}  // namespace gpuwheel::explain
