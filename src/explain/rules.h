// data/explain.toml and data/causes/*.toml, compiled. docs/explain.md describes the keys.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/value.h"
#include "explain/pattern.h"
#include "explain/prefilter.h"

namespace gpuwheel::explain {

// One of the causes that a message can have, where the log does not tell which.
struct Candidate {
  std::string id;
  std::string text;  // how this cause gives that message, and its cure
};

struct Wording {
  std::string meaning;
  std::string fix;
  Strings advice;  // templates, of which the first whose facts are all known goes before `fix`
  std::vector<Candidate> candidates{};  // if there are any, `fix` says how to tell them apart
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
  warning,  // like `weak`, but also counts in a log that shows no failure
  general,  // says only what kind of error the first one is, when no other sign does
};

// One way in which a cause shows in a log: the cause's own patterns, or a table inside the cause.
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
  suspect,  // only reads like a failure; counts in a log with nothing better
};

struct Rule {
  Pattern pattern;
  Role role;
  std::size_t sign = 0;  // for Role::sign
};

struct CodePage {
  int number = 0;
  Strings words;  // that tell this code page from the others
};

struct Rules {
  std::vector<Cause> causes;
  std::vector<Sign> signs;
  std::vector<Rule> rules;            // in the order of their roles
  Prefilter prefilter;                // over the patterns of `rules`
  std::vector<Pattern> nearby_facts;  // count only in the lines around a finding
  std::vector<CodePage> code_pages;
  Pattern harmless;      // matches the start of a line up to where it is only a warning or quoted source
  Pattern next_message;  // inside a line, where the log has lost its line ends
  Pattern goes_on;
  Pattern aside_end;
  Pattern command;     // a line that starts a compiler or a linker
  Pattern error_file;  // its group `file` is where an error or a frame of a traceback lies

  const Cause& cause(std::string_view id) const;
};

// `topics` are the files of causes, by name. Throws a usage error for a rule that cannot work.
Rules compile_rules(const Value& reading, const Value& topics);
// The built-in rules, with the user's laid over them.
Rules load_rules();

}  // namespace gpuwheel::explain
