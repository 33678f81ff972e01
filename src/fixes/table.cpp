#include "fixes/table.h"

#include <algorithm>
#include <ranges>

#include "base/embedded.h"
#include "base/error.h"
#include "io/archive.h"
#include "io/knowledge.h"

namespace gpuwheel::fixes {
namespace {

// The tables among them; any other table in an entry is a variant.
constexpr std::string_view table_keys = "headers correct env modules library rewrite patch";
constexpr std::string_view plain_keys =
    "summary safe advice tools systems torch-since cuda-since python-since project-source source script "
    "error "
    "symbols undeclared variable only-with unless undone-by flags replace-flags standard include header "
    "unset requirements python "
    "action";
constexpr std::string_view known_tools = "gcc cl clang-cl nvcc hipcc ld link";
constexpr std::size_t sha256_digits = 64;

// Reads one entry. Only the user's entries have their patterns compiled at once, to find a mistake early.
class EntryReader {
 public:
  EntryReader(const Value& entry, bool checks_patterns) : entry_(&entry), checks_patterns_(checks_patterns) {}

  Fix read(const std::string& id, const std::string& name) const {
    const Value& entry = *entry_;
    Fix fix{.id = id,
            .name = name,
            .summary = entry["summary"].text(),
            .safe = entry["safe"].text(),
            .advice = entry["advice"].text(),
            .tools = words("tools", known_tools),
            .systems = words("systems", "linux windows"),
            .torch_since = version("torch-since"),
            .cuda_since = version("cuda-since"),
            .python_since = version("python-since"),
            .needs_project_source = entry["project-source"].boolean(),
            .source = regex(entry["source"]),
            .script = regex(entry["script"]),
            .symbols = regex(entry["symbols"]),
            .error = regex(entry["error"]),
            .undeclared = regex(entry["undeclared"]),
            .variable = entry["variable"].text(),
            .only_with = regex(entry["only-with"]),
            .unless = regex(entry["unless"]),
            .undone_by = regex(entry["undone-by"]),
            .flags = entry["flags"].strings(),
            .flag_edits = replacements(entry["replace-flags"]),
            .standard = static_cast<int>(entry["standard"].integer()),
            .include = entry["include"].text(),
            .headers = texts("headers"),
            .header = entry["header"].text(),
            .corrections = texts("correct"),
            .env = texts("env"),
            .unset = entry["unset"].strings(),
            .requirements = entry["requirements"].strings(),
            .modules = texts("modules"),
            .python = entry["python"].text(),
            .rewrite = rewrite(entry["rewrite"]),
            .library = library(entry["library"]),
            .action = entry["action"].text(),
            .patch = rewrite(entry["patch"])};
    // These names become paths in gpuwheel's home.
    for (const auto& [header, text] : fix.headers) safe_member_path(header, name);
    if (!fix.header.empty()) safe_member_path(fix.header, name);
    return fix;
  }

 private:
  Strings words(std::string_view key, std::string_view known) const {
    Strings found = split(join((*entry_)[key].strings(), " "), " ");
    if (found == Strings{"compilers"} && key == "tools") return {"gcc", "cl", "clang-cl", "hipcc"};
    for (const std::string& word : found)
      if (!matches_any(word, known))
        throw Error::usage(
            fmt::format("`{}` is not {}", printable(word), join_words(split(known, " "), "or")));
    return found;
  }

  Version version(std::string_view key) const {
    const std::string& text = (*entry_)[key].text();
    if (!text.empty() && !Version::parse(text))
      throw Error::usage(fmt::format("`{}` is no version", printable(text)), "", "write one like \"2.6\"");
    return Version::leading(text);
  }

  Texts texts(std::string_view key) const {
    Texts found;
    for (const auto& [name, value] : (*entry_)[key].members()) found[name] = value.text();
    return found;
  }

  // A list stands for its alternatives.
  Regex regex(const Value& patterns) const {
    Regex made(join(patterns.strings(), "|"));
    if (checks_patterns_ && !made.problem().empty())
      throw Error::usage("a pattern is no regular expression", printable(made.problem()));
    return made;
  }

  std::vector<Replacement> replacements(const Value& list) const {
    std::vector<Replacement> rules;
    for (const Value& pair : list.items()) {
      if (pair.items().size() != 2)
        throw Error::usage("a rule is no pair", "", "write it like [['old', 'new']]");
      rules.push_back({regex(pair.items()[0]), pair.items()[1].text()});
    }
    return rules;
  }

  Rewrite rewrite(const Value& table) const {
    return {replacements(table["rules"]), table["each-item"].text(), join(table["files"].strings(), " ")};
  }

  static HeaderLibrary library(const Value& table) {
    if (table.is_table() && table["sha256"].text().size() != sha256_digits)
      throw Error::usage("a library needs its `sha256`");
    return {table["url"].text(), table["requirement"].text(), lower(table["sha256"].text()),
            table["folders"].strings()};
  }

  const Value* entry_;
  bool checks_patterns_;
};

bool is_variant(const Value::Member& member) {
  return member.value.is_table() && !matches_any(member.key, table_keys);
}

void check_keys(const Value& entry) {
  for (const Value::Member& member : entry.members()) {
    if (matches_any(member.key, member.value.is_table() ? "*" : plain_keys)) continue;
    if (matches_any(member.key, table_keys))
      throw Error::usage(fmt::format("`{}` must be a table", member.key));
    throw Error::usage(fmt::format("unknown key `{}`", printable(member.key)), "",
                       fmt::format("did you mean `{}`?", nearest(member.key, split(plain_keys, " "))));
  }
}

void add_fix(const std::string& id, const Value& entry, bool checks, std::vector<Fix>& fixes) {
  if (checks) {
    if (id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos)
      throw Error::usage(fmt::format("`{}` is no id", printable(id)), "",
                         "use small letters, digits and `-`");
    if (!entry.is_table() || (entry["summary"].text().empty() && entry["advice"].text().empty()))
      throw Error::usage(fmt::format("`{}` must be a table with a `summary`", id));
    check_keys(entry);
  }
  const auto start = std::ssize(fixes);
  const Fix first = EntryReader(entry, checks).read(id, id);
  fixes.push_back(first);
  for (const Value::Member& member : entry.members()) {
    if (!is_variant(member)) continue;
    if (checks) check_keys(member.value);
    Fix variant = EntryReader(member.value, checks).read(id, fmt::format("{}.{}", id, member.key));
    if (variant.summary.empty()) variant.summary = first.summary;
    if (variant.safe.empty()) variant.safe = first.safe;
    if (variant.standard > 0 && variant.patch.rules.empty()) variant.patch = first.patch;
    fixes.push_back(std::move(variant));
  }
  for (Fix& fix : fixes | std::views::drop(start))
    for (Replacement& rule : fix.patch.rules)
      rule.text = replace_all(rule.text, "{standard}", std::to_string(fix.standard));
}

std::vector<Fix> load_fixes() {
  Value table = Value::table();
  for (const char* topic :
       {"flags", "archs", "torch", "compilers", "windows", "linking", "parts", "scripts"}) {
    const std::string file = fmt::format("fixes/{}.toml", topic);
    table.merge(parse_toml(embedded_file(file), file));
  }
  const Value own = load_own_data("fixes");
  table.merge(own);
  std::vector<Fix> fixes;
  for (const Value::Member& member : table.members()) {
    const Value& changes = own[member.key];
    read_entry("fixes", changes, [&] { add_fix(member.key, member.value, !changes.is_null(), fixes); });
  }
  return fixes;
}

}  // namespace

const std::vector<Fix>& all_fixes() {
  static const std::vector<Fix> fixes = load_fixes();
  return fixes;
}

std::vector<Fix> read_fixes(const Value& table) {
  std::vector<Fix> fixes;
  for (const auto& [id, entry] : table.members()) add_fix(id, entry, true, fixes);
  return fixes;
}

Strings fix_ids() {
  Strings ids;
  for (const Fix& fix : all_fixes())
    if (fix.name == fix.id && !fix.summary.empty()) ids.push_back(fix.id);
  return ids;
}

const Fix* find_fix(std::string_view name) {
  const auto found = std::ranges::find(all_fixes(), name, &Fix::name);
  return found == all_fixes().end() ? nullptr : &*found;
}

std::string advice_for(std::string_view messages, const std::function<bool(const Fix&)>& applies) {
  static const Regex of_windows(R"(\b(C|D|LNK)\d{4}\b|\b[A-Za-z]:[\\/])");
  const auto is_sure = [&](const Fix& fix) {
    const bool is_for_windows =
        fix.systems == Strings{"windows"} || (!fix.tools.empty() && fix.tools[0] == "cl");
    // A pattern that any line of the log would meet needs the source to confirm it.
    return fix.advice.empty() && fix.only_with.empty() && fix.modules.empty() && !fix.error.is_in("error") &&
           fix.action.empty() && fix.rewrite.files.empty() && (!is_for_windows || of_windows.is_in(messages));
  };
  for (const Fix& fix : all_fixes())
    if (is_sure(fix) && applies(fix) && fix.is_shown_by(messages))
      return fmt::format("`gpuwheel build` applies the fix `{}` to this, unless fixes are off: {}", fix.id,
                         fix.summary);
  for (const Fix& fix : all_fixes())
    if (!fix.advice.empty() && fix.is_shown_by(messages)) return fix.advice;
  return {};
}

}  // namespace gpuwheel::fixes
