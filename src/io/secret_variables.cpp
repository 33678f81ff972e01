#include "io/secret_variables.h"

#include <algorithm>

#include "base/secrets.h"
#include "io/knowledge.h"
#include "platform/files.h"

namespace gpuwheel {
namespace {

bool matches_variable_table(std::string_view table, const std::string& word) {
  static const Value facts = load_data("variables");
  return std::ranges::any_of(facts[table].members(),
                             [&](const Value::Member& list) { return matches_any(word, list.value.text()); });
}

bool is_known_variable(std::string_view name) {
  return matches_variable_table("known", upper(name));
}

bool has_credential_name(std::string_view name) {
  return std::ranges::any_of(split(upper(name), "_-"), [](const std::string& part) {
    return matches_variable_table("credentials", part);
  });
}

// Tokens and keys hold a long run of letters and digits, which no switch does. A path may.
bool looks_generated(std::string_view value) {
  constexpr std::size_t shortest_token = 20;
  const auto is_token = [](const std::string& run) {
    return run.size() >= shortest_token && std::ranges::any_of(run, is_digit) &&
           std::ranges::any_of(run, is_letter);
  };
  const auto holds_token = [&](const std::string& word) {
    const bool is_uuid = word.size() == 36 && split(word, "-").size() == 5;
    return is_uuid || std::ranges::any_of(split(word, "/_-+"), is_token);
  };
  return std::ranges::any_of(split(value, " \t\r\n\\,;:=."), holds_token) &&
         status_of(value).kind == FileStatus::Kind::missing;
}

// Such as `1`, `TRUE`, `cuda`, `80;90` or `gfx942`.
bool is_plain_switch(std::string_view value) {
  return std::ranges::all_of(split(upper(value), " ;,+"), [](const std::string& word) {
    const bool short_number =
        word.size() <= 4 && word.find_first_not_of("0123456789.AF") == std::string::npos;
    return short_number || matches_any(word, "TRUE FALSE ON OFF YES NO CPU CUDA ROCM HIP PTX GFX??? GFX????");
  });
}

// Such as `-DAPI_TOKEN=...` in a list of flags.
bool defines_credential(std::string_view value) {
  return std::ranges::any_of(split(value, " ;"), [](const std::string& word) {
    return contains(word, "=") && has_credential_name(word.substr(0, word.find('=')));
  });
}

// A known variable may hold a path with a digest in it. But a family of switches has members of any meaning,
// and some package indexes put their token into the URL's path.
bool may_hold_token(std::string_view name, std::string_view value) {
  return !is_known_variable(name) || matches_any(upper(name), "USE_* WITH_* BUILD_*") ||
         (contains(value, "://") && !upper(name).ends_with("_PROXY"));
}

}  // namespace

bool is_credential(std::string_view name, std::string_view value) {
  if (value.empty()) return false;
  if (has_credential_name(name)) return true;
  // Without its proxy a build reaches no server at all.
  if (mask_urls(value) != value) return !upper(name).ends_with("_PROXY");
  return may_hold_token(name, value) && looks_generated(value);
}

std::string mask_variable(std::string_view name, std::string_view value) {
  const bool may_show = is_known_variable(name) || is_plain_switch(value);
  if (may_hold_token(name, value) && looks_generated(mask_urls(value))) return "***";
  return may_show && !has_credential_name(name) && !defines_credential(value) ? mask_urls(value) : "***";
}

PassedVariables pass_variables(const Variables& all, std::string_view scripts) {
  PassedVariables passed{Variables(all.os()), {}};
  for (const auto& [name, value] : all.entries()) {
    const bool named = mentions_variable(scripts, name);
    // cmd.exe keeps each drive's working folder in a variable such as `=C:`.
    if (!named && !is_known_variable(name) && !name.starts_with('=')) continue;
    if (!is_credential(name, value))
      passed.variables.set(name, value);
    else if (named || contains(value, "://"))
      passed.withheld.push_back(name);
  }
  return passed;
}

Finding withheld_note(const std::string& name) {
  return {"credential-withheld", Severity::note,
          fmt::format("{} looks like a credential, so the project's code does not get it", name),
          fmt::format("if the project needs it and you trust the project, add `--env {}`", name)};
}

}  // namespace gpuwheel
