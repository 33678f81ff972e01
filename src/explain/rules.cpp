#include "explain/rules.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "io/knowledge.h"

namespace gpuwheel::explain {
namespace {

// Replaces each `%name%`. A fragment may use the fragments above it.
Pattern make_pattern(std::string source, const Value& fragments, std::string_view origin) {
  const auto& all = fragments.members();
  for (std::size_t i = all.size(); i-- > 0 && contains(source, "%");)
    source = replace_all(source, fmt::format("%{}%", all[i].key), all[i].value.text());
  return {std::move(source), origin};
}

Strength strength_named(const Value& name, std::string_view origin) {
  const Strings names{"certain", "likely", "weak", "warning", "general"};
  if (name.is_null()) return Strength::certain;
  const auto found = std::ranges::find(names, name.text());
  if (found == names.end())
    throw Error::usage(fmt::format("{}: there is no strength `{}`", origin, name.text()), {},
                       "use " + join_words(names, "or"));
  return static_cast<Strength>(found - names.begin());
}

// `wording` is the cause's, and fills in the keys that a sign's `table` lacks.
Wording read_wording(const Value& table, Wording wording) {
  if (!table["meaning"].is_null()) wording.meaning = table["meaning"].text();
  if (!table["fix"].is_null()) wording = {wording.meaning, table["fix"].text(), {}};
  if (!table["advice"].is_null()) wording.advice = table["advice"].strings();
  for (const Value& pair : table["candidates"].items()) {
    const Strings parts = pair.strings();
    if (parts.size() != 2) throw Error::usage("each of `candidates` must be a cause's id and a text");
    wording.candidates.push_back({parts[0], parts[1]});
  }
  return wording;
}

// A sign's wording, which begins as that of its cause, or of the other sign that it is `like`.
Wording wording_of_sign(const Value& sign, const Value& cause, const Wording& of_cause) {
  if (sign["like"].is_null()) return read_wording(sign, of_cause);
  const Value& model = cause[sign["like"].text()];
  if (!model.is_table() || !model["like"].is_null())
    throw Error::usage(fmt::format("`like` names `{}`, and the cause has no such table with words of its own",
                                   sign["like"].text()));
  return read_wording(sign, read_wording(model, of_cause));
}

class RuleCompiler {
 public:
  explicit RuleCompiler(const Value& reading)
      : fragments_(reading["fragments"]),
        rules_{.harmless = make_pattern(reading["harmless"].text(), fragments_, "harmless"),
               .next_message = make_pattern(reading["next-message"].text(), fragments_, "next-message"),
               .goes_on = make_pattern(reading["goes-on"].text(), fragments_, "goes-on"),
               .aside_end = make_pattern(reading["aside-end"].text(), fragments_, "aside-end"),
               .command = make_pattern(reading["command"].text(), fragments_, "command"),
               .error_file = make_pattern(reading["error-file"].text(), fragments_, "error-file")} {
    constexpr std::array roles{"noise",       "summary", "source-error", "tool-error", "exception",
                               "vague-error", "success", "retry",        "excuse",     "aside"};
    for (std::size_t role = 0; role < roles.size(); ++role)
      add_rules(reading["lines"][roles[role]], static_cast<Role>(role), roles[role]);
    add_rules(reading["lines"]["suspect"], Role::suspect, "suspect");
    for (const auto& [name, patterns] : reading["facts"].members()) add_rules(patterns, Role::fact, name);
    for (const auto& [name, patterns] : reading["nearby-facts"].members())
      for (const std::string& source : patterns.strings())
        rules_.nearby_facts.push_back(make_pattern(source, fragments_, name));
    for (const auto& [number, words] : reading["code-pages"].members())
      rules_.code_pages.push_back(
          {static_cast<int>(parse_integer(number).value_or(0)), split(words.text(), " ")});
  }

  void add_cause(const std::string& id, const Value& table, const std::string& topic) {
    const Wording wording = read_wording(table, {});
    if (wording.meaning.empty() || wording.fix.empty())
      throw Error::usage(fmt::format("the cause `{}` needs a `meaning` and a `fix`", id));
    rules_.causes.push_back({id, topic, table["example"].text(), wording});
    add_sign(id, table, wording, false);
    for (const auto& [name, sign] : table.members())
      if (sign.is_table()) add_sign(id, sign, wording_of_sign(sign, table, wording), true);
  }

  Rules finish() {
    // Throws for a candidate that is no cause.
    for (const Sign& sign : rules_.signs)
      for (const Candidate& candidate : sign.wording.candidates) rules_.cause(candidate.id);
    std::ranges::stable_sort(rules_.rules, {}, &Rule::role);
    Strings sources;
    for (const Rule& rule : rules_.rules) sources.push_back(rule.pattern.source());
    rules_.prefilter = Prefilter(sources);
    return std::move(rules_);
  }

 private:
  void add_rules(const Value& patterns, Role role, std::string_view origin) {
    for (const std::string& source : patterns.strings())
      rules_.rules.push_back({make_pattern(source, fragments_, origin), role, rules_.signs.size()});
  }

  void add_sign(const std::string& id, const Value& table, const Wording& wording, bool special) {
    const auto optional_pattern = [&](std::string_view key) -> std::optional<Pattern> {
      if (table[key].is_null()) return std::nullopt;
      return make_pattern(table[key].text(), fragments_, id);
    };
    add_rules(table["patterns"], Role::sign, id);
    rules_.signs.push_back({id, strength_named(table["strength"], id), optional_pattern("near"),
                            optional_pattern("not-near"), table["when"].strings(), table["unless"].strings(),
                            wording, special});
  }

  const Value& fragments_;
  Rules rules_;
};

}  // namespace

const Cause& Rules::cause(std::string_view id) const {
  const auto found = std::ranges::find(causes, id, &Cause::id);
  if (found == causes.end()) throw Error::usage(fmt::format("the rules have no cause `{}`", id));
  return *found;
}

Rules compile_rules(const Value& reading, const Value& topics) {
  RuleCompiler compiler(reading);
  for (const Value::Member& topic : topics.members())
    for (const Value::Member& cause : topic.value.members())
      if (cause.value.is_table())
        read_entry(topic.key, cause.value,
                   [&] { compiler.add_cause(cause.key, cause.value, topic.value["topic"].text()); });
  return compiler.finish();
}

Rules load_rules() {
  const Value reading = load_data("explain");
  Value topics = Value::table();
  for (const std::string& name : reading["topics"].strings())
    topics.set("causes/" + name, load_data("causes/" + name));
  return compile_rules(reading, topics);
}

}  // namespace gpuwheel::explain
