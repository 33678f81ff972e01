#include "explain/explain.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "explain/facts.h"
#include "explain/scan.h"

namespace gpuwheel::explain {
namespace {

constexpr std::size_t most_diagnoses = 5;
constexpr std::size_t widest_excerpt = 400;
constexpr std::size_t lines_after_unknown = 4;
constexpr std::size_t lines_of_a_message = 4;

struct SeenSign {
  const Sign* sign;
  const MatchedLine* matched_line;
  Facts facts;
};

// A long line is cut to the part around `column`.
std::string excerpt_of(std::string_view text, std::size_t column = 0) {
  const auto boundary = [&](std::size_t at) {
    while (at < text.size() && (static_cast<unsigned char>(text[at]) & 0xc0) == 0x80) ++at;
    return std::min(at, text.size());
  };
  const bool from_start = text.size() <= widest_excerpt || column < widest_excerpt / 2;
  const std::size_t begin = from_start ? 0 : boundary(column - widest_excerpt / 4);
  const std::size_t end = boundary(begin + widest_excerpt);
  return fmt::format("{}{}{}", begin > 0 ? "..." : "",
                     printable(replace_all(text.substr(begin, end - begin), "\t", " ")),
                     end < text.size() ? "..." : "");
}

const MatchedLine* first_error(const LogSection& section, std::initializer_list<Role> roles) {
  for (const Role role : roles)
    if (const auto found = section.errors.find(role); found != section.errors.end()) return &found->second;
  return nullptr;
}

Diagnosis diagnosis_at(const MatchedLine& seen, const Facts& facts, Diagnosis::Kind kind, Finding finding) {
  finding.line = seen.line;
  Diagnosis diagnosis{kind, std::move(finding), {excerpt_of(seen.text, seen.column)}};
  diagnosis.context = seen.before;
  diagnosis.context.push_back(seen.text);
  if (const auto found = facts.find("environment"); found != facts.end())
    diagnosis.environment = found->second;
  return diagnosis;
}

Diagnosis diagnose(const SeenSign& seen_sign) {
  const Wording& wording = seen_sign.sign->wording;
  Strings hint;
  for (const std::string& advice : wording.advice)
    if (const auto text = fill_in(advice, seen_sign.facts); text && hint.empty())
      hint.push_back(printable(*text));
  Strings candidates;
  if (!wording.candidates.empty()) hint.emplace_back("The log fits each of these causes:");
  for (const Candidate& candidate : wording.candidates) {
    hint.push_back(fmt::format("- {}: {}", candidate.id, candidate.text));
    candidates.push_back(candidate.id);
  }
  hint.push_back(wording.fix);
  Diagnosis diagnosis = diagnosis_at(
      *seen_sign.matched_line, seen_sign.facts, Diagnosis::Kind::cause,
      {FindingId::from_data(seen_sign.sign->id), Severity::error, wording.meaning, join(hint, "\n")});
  diagnosis.candidates = std::move(candidates);
  diagnosis.is_weak = seen_sign.sign->strength > Strength::likely;
  return diagnosis;
}

// A compiler names the file in the error itself, and Python in the last frame above the error.
std::string file_of(const Rules& rules, const MatchedLine& seen, bool is_exception) {
  Strings lines = is_exception ? Strings(seen.before.rbegin(), seen.before.rend()) : Strings{seen.text};
  for (const std::string& line : lines)
    if (Facts found = rules.error_file.captures(plain_form(line)); found.contains("file"))
      return printable(found["file"]);
  return {};
}

Diagnosis diagnose_unknown(const Rules& rules, const MatchedLine& seen, const Facts& of_log) {
  const Wording& wording = rules.cause("unknown").wording;
  Diagnosis diagnosis = diagnosis_at(seen, facts_at(seen, rules, of_log), Diagnosis::Kind::error,
                                     {"unknown", Severity::error, wording.meaning, wording.fix});
  const bool is_exception = seen.role == Role::exception;
  diagnosis.file = file_of(rules, seen, is_exception);
  if (!is_exception) {
    diagnosis.command = printable(seen.command);
    diagnosis.command_line = seen.command_line;
  }
  for (const std::string& line : seen.after) {
    if (diagnosis.excerpt.size() > lines_after_unknown || line.starts_with("Traceback") ||
        line.starts_with("ninja:"))
      break;
    diagnosis.excerpt.push_back(excerpt_of(line));
  }
  return diagnosis;
}

// The signs whose conditions hold, earliest first. Of two on one line, the narrower rule wins.
std::vector<SeenSign> signs_seen(const Rules& rules, const LogSection& section, const Facts& of_log) {
  std::vector<SeenSign> signs;
  for (const auto& [number, matched_line] : section.signs) {
    const Sign& sign = rules.signs[number];
    Facts facts = facts_at(matched_line, rules, of_log);
    const auto is_true = [&](const std::string& condition) { return holds(condition, facts); };
    if (std::ranges::all_of(sign.when, is_true) && std::ranges::none_of(sign.unless, is_true))
      signs.push_back({&sign, &matched_line, std::move(facts)});
  }
  std::ranges::stable_sort(signs, {}, [](const SeenSign& one) {
    return std::tuple(one.matched_line->line, one.sign->strength > Strength::likely,
                      one.sign->strength == Strength::general, !one.sign->is_narrow(), one.sign->strength,
                      !one.sign->special);
  });
  return signs;
}

// The causes that a line states. A mere symptom after a compiler's error is taken for its consequence.
std::vector<Diagnosis> stated_causes(const std::vector<SeenSign>& signs, const MatchedLine* source_error) {
  std::vector<Diagnosis> diagnoses;
  for (const SeenSign& seen_sign : signs) {
    const Strength strength = seen_sign.sign->strength;
    const std::uint64_t line = seen_sign.matched_line->line;
    if (strength > Strength::likely) continue;
    const bool follows = !diagnoses.empty() || (source_error != nullptr && source_error->line < line);
    if (strength == Strength::likely && follows &&
        (diagnoses.empty() || source_error == nullptr || source_error->line != line))
      continue;
    const bool repeats = std::ranges::any_of(diagnoses, [&](const Diagnosis& other) {
      return other.finding.id.name() == seen_sign.sign->id || other.finding.line == line;
    });
    if (!repeats && diagnoses.size() < most_diagnoses) diagnoses.push_back(diagnose(seen_sign));
  }
  return diagnoses;
}

// A general cause says less than the error itself, so it comes with all that an unknown error comes with.
Diagnosis diagnose_weak(const Rules& rules, const SeenSign& seen_sign, const Facts& of_log) {
  Diagnosis named = diagnose(seen_sign);
  if (seen_sign.sign->strength != Strength::general) return named;
  Diagnosis shown = diagnose_unknown(rules, *seen_sign.matched_line, of_log);
  shown.finding = std::move(named.finding);
  shown.candidates = std::move(named.candidates);
  return shown;
}

// The earliest of the signs that no line states outright, and that `fits`.
template <class Predicate>
const SeenSign* first_weak(const std::vector<SeenSign>& signs, const Predicate& fits) {
  const auto found = std::ranges::find_if(signs, [&](const SeenSign& one) {
    return one.sign->strength > Strength::likely && fits(one.sign->strength, *one.matched_line);
  });
  return found == signs.end() ? nullptr : &*found;
}

// CMake ends the line of an error with a colon, and gives the message below it. An exception from C++ often
// has only the file on its first line.
bool is_part_of(const MatchedLine& error, const MatchedLine& line) {
  if (line.line == error.line) return true;
  const std::size_t next_line = error.role == Role::exception ? 1 : 0;
  const std::size_t lines = error.text.ends_with(':') ? lines_of_a_message : next_line;
  const std::span message(error.after.data(), std::min(error.after.size(), lines));
  return line.line > error.line && !line.is_remark && std::ranges::find(message, line.text) != message.end();
}

std::vector<Diagnosis> judge_first_error(const Rules& rules, const std::vector<SeenSign>& signs,
                                         const MatchedLine& error, const Facts& of_log) {
  const auto in_error = [&](Strength, const MatchedLine& line) { return is_part_of(error, line); };
  if (const SeenSign* own = first_weak(signs, in_error)) return {diagnose_weak(rules, *own, of_log)};
  std::vector<Diagnosis> diagnoses{diagnose_unknown(rules, error, of_log)};
  if (error.role != Role::exception) return diagnoses;
  // A program may catch one exception and end with another, which then says more.
  if (const SeenSign *later = first_weak(signs, [](Strength strength, const MatchedLine& line) {
        return strength != Strength::general && line.role == Role::exception;
      })) {
    diagnoses.insert(diagnoses.begin(), diagnose(*later));
  } else if (const SeenSign* warned = first_weak(signs, [](Strength strength, const MatchedLine&) {
               return strength == Strength::warning;
             })) {
    diagnoses.push_back(diagnose(*warned));
    diagnoses.back().finding.severity = Severity::warning;
  }
  return diagnoses;
}

// People also paste a message alone, without the words that mark it as an error. The log then ends with it.
const SeenSign* weak_sign_without_error(const std::vector<SeenSign>& signs, bool in_failure) {
  const SeenSign* stated = first_weak(signs, [&](Strength strength, const MatchedLine& line) {
    const bool is_at_end = line.after.size() < lines_of_a_message;
    if (strength == Strength::general) return line.role == Role::vague_error || is_at_end;
    return !line.is_remark && (in_failure || is_at_end);
  });
  return stated != nullptr ? stated : first_weak(signs, [&](Strength strength, const MatchedLine&) {
    return strength == Strength::warning || (in_failure && strength == Strength::weak);
  });
}

// Empty when the section says at most that something failed.
std::vector<Diagnosis> judge(const Rules& rules, const LogSection& section, const Facts& of_log,
                             bool failed) {
  const std::vector<SeenSign> signs = signs_seen(rules, section, of_log);
  const MatchedLine* source_error = first_error(section, {Role::source_error});
  std::vector<Diagnosis> diagnoses = stated_causes(signs, source_error);
  if (!diagnoses.empty()) {
    // An earlier compiler error will still be there when the cause is fixed.
    if (source_error != nullptr && source_error->line + 3 < diagnoses[0].finding.line)
      diagnoses.push_back(diagnose_unknown(rules, *source_error, of_log));
    return diagnoses;
  }
  const MatchedLine* error = first_error(section, {Role::source_error, Role::tool_error, Role::exception});
  if (error != nullptr) return judge_first_error(rules, signs, *error, of_log);
  const bool in_failure = failed || !section.errors.empty();
  if (const SeenSign* weak = weak_sign_without_error(signs, in_failure)) {
    diagnoses.push_back(diagnose_weak(rules, *weak, of_log));
    if (!in_failure && weak->sign->strength == Strength::warning)
      diagnoses[0].finding.severity = Severity::warning;
  } else if (const MatchedLine* vague = first_error(section, {Role::vague_error})) {
    diagnoses.push_back(diagnose_unknown(rules, *vague, of_log));
  }
  return diagnoses;
}

// A known cause just before an unknown error or a weak sign is its cause, although another job's success came
// between them.
bool leads_up_to(const std::vector<Diagnosis>& earlier, const Diagnosis& later) {
  return !earlier.empty() && earlier[0].kind == Diagnosis::Kind::cause &&
         (later.kind != Diagnosis::Kind::cause || later.is_weak) &&
         earlier[0].finding.line + 20 > later.finding.line;
}

bool reports_success(const Rules& rules, const Strings& lines) {
  for (const std::string& line : lines)
    for (const Rule& rule : rules.rules)
      if (rule.role == Role::success && rule.pattern.find(plain_form(line))) return true;
  return false;
}

Evidence scan_text(const Rules& rules, std::string_view text) {
  return scan_log(rules, [&](std::span<char> buffer) {
    const std::size_t count = text.copy(buffer.data(), buffer.size());
    text.remove_prefix(count);
    return count;
  });
}

// For a log with no error in a form that the rules know. Each line that reads like a failure is judged as if
// it had been pasted alone, and then any sign counts, wherever it stands.
std::optional<Diagnosis> cause_without_error(const Rules& rules, const Evidence& evidence) {
  for (const MatchedLine& suspect : evidence.suspects) {
    LogSection alone = scan_text(rules, suspect.text).current;
    for (auto& [number, seen] : alone.signs) {
      seen.line = suspect.line;
      seen.before = suspect.before;
      seen.after = suspect.after;
    }
    alone.errors.clear();
    const std::vector<Diagnosis> found = judge(rules, alone, evidence.facts, true);
    if (!found.empty()) return found[0];
  }
  const std::vector<SeenSign> signs = signs_seen(rules, evidence.current, evidence.facts);
  const SeenSign* any = first_weak(signs, [](Strength, const MatchedLine& line) { return !line.is_remark; });
  return any != nullptr ? std::optional(diagnose_weak(rules, *any, evidence.facts)) : std::nullopt;
}

Explanation explain_evidence(const Rules& rules, const Evidence& evidence, bool known_to_fail) {
  const bool failed = known_to_fail || evidence.current.failed;
  Explanation explanation{judge(rules, evidence.current, evidence.facts, failed), {}};
  std::vector<Diagnosis>& diagnoses = explanation.diagnoses;
  if (failed || !diagnoses.empty()) {
    std::vector<Diagnosis> earlier = judge(rules, evidence.earlier, evidence.facts, true);
    if (diagnoses.empty() || leads_up_to(earlier, diagnoses[0])) diagnoses = std::move(earlier);
  }
  const bool has_error =
      first_error(evidence.current, {Role::source_error, Role::tool_error, Role::exception}) != nullptr;
  if (!has_error && (diagnoses.empty() || diagnoses[0].finding.id.name() == "unknown"))
    if (std::optional<Diagnosis> cause = cause_without_error(rules, evidence))
      diagnoses = {std::move(*cause)};
  const MatchedLine* summary = first_error(evidence.current, {Role::summary});
  if (diagnoses.empty() && summary != nullptr) {
    diagnoses.push_back(diagnose_unknown(rules, *summary, evidence.facts));
    diagnoses[0].kind = Diagnosis::Kind::summary;
    diagnoses[0].finding.message = "The log says that a step failed, but not why.";
    diagnoses[0].finding.hint =
        "The reason was printed before this line. Save all of the output: `pip install -v ... > build.log "
        "2>&1`.";
  }
  // Whoever ran the command shows its last lines, which say more than a guess.
  if (diagnoses.empty() && !known_to_fail && !evidence.suspects.empty())
    diagnoses.push_back(diagnose_unknown(rules, evidence.suspects[0], evidence.facts));
  for (const std::string& line : evidence.last_lines) explanation.last_lines.push_back(excerpt_of(line));
  explanation.ends_in_success = reports_success(rules, evidence.last_lines);
  return explanation;
}

}  // namespace

Explanation explain_log(const Rules& rules, const ReadBytes& read, bool failed) {
  return explain_evidence(rules, scan_log(rules, read), failed);
}

std::optional<Finding> cause_of(const Rules& rules, std::string_view message) {
  const std::vector<Diagnosis> diagnoses = explain_evidence(rules, scan_text(rules, message), true).diagnoses;
  if (diagnoses.empty() || diagnoses[0].kind != Diagnosis::Kind::cause) return std::nullopt;
  Finding finding = diagnoses[0].finding;
  if (!diagnoses[0].candidates.empty()) finding.hint = rules.cause(finding.id.name()).wording.fix;
  return finding;
}

}  // namespace gpuwheel::explain
