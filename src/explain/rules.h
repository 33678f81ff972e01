// data/explain.toml and data/causes/*.toml, compiled. docs/explain.md describes the keys.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/value.h"
#include "explain/pattern.h"

namespace gpuwheel::explain {

struct Wording {
  std::string meaning;
  std::string fix;
  Strings advice;  // templates, of which the first whose facts are all known goes before `fix`
};

struct Cause {
  std::string id;
  std::string topic;
  std::string example;
  Wording wording;
};

enum class Strength {
  certain,  // the message names the cause
  likely,   // a symptom, unless a compiler's error came before it
  weak,     // counts in a failed log that shows nothing better
  warning,  // the same, but it also counts alone
};

// One way in which a cause shows.
struct Sign {
  std::string id;  // of the cause
  Strength strength = Strength::certain;
  std::optional<Pattern> near;  // in the lines around
  std::optional<Pattern> not_near;
  Strings when;  // conditions on facts: all of these, and none of `unless`
  Strings unless;
  Wording wording;
  bool special = false;  // not the cause's general sign

  bool is_narrow() const { return near || !when.empty(); }
};

// What a line means when one of a role's patterns matches it. A line has the first role that fits.
enum class Role {
  noise,         // sounds like an error, and is none
  summary,       // says that something failed, but not why
  source_error,  // a compiler's
  tool_error,    // any other program's
  exception,     // Python's
  vague_error,
  success,
  retry,   // a package is built again
  excuse,  // the failure above was of an optional part
  aside,   // a warning of several lines begins
  sign,
  fact,
};

struct Rule {
  Pattern pattern;
  std::vector<Strings> literals;  // none for a fact that counts only nearby
  Role role;
  std::size_t sign = 0;     // for Role::sign
  bool is_foreign = false;  // it can match text in another script without its literals
};

struct CodePage {
  int number = 0;
  Strings words;  // that tell it from the others
};

struct Rules {
  std::vector<Cause> causes;
  std::vector<Sign> signs;
  std::vector<Rule> rules;  // in the order of their roles
  std::vector<CodePage> code_pages;
  Pattern harmless;      // matches the start of a line up to where it is only a warning or quoted source
  Pattern next_message;  // inside a line, where the log has lost its line ends
  Pattern goes_on;
  Pattern aside_end;

  const Cause& cause(std::string_view id) const;
};

// `topics` are the files of causes, by name. Throws a usage error for a rule that cannot work.
Rules compile_rules(const Value& reading, const Value& topics);
// The built-in rules, with the user's laid over them.
Rules load_rules();

}  // namespace gpuwheel::explain
