#include "fixes/command.h"

#include <algorithm>

#include "fixes/arch_flags.h"
#include "platform/files.h"

namespace gpuwheel::fixes {
namespace {

// The word after one of these is no flag of this tool, whatever it looks like.
constexpr std::string_view options_with_value =
    "-o -I -L -D -U -MF -MT -MQ -include -isystem -iquote -idirafter -x -X* -ccbin --compiler-options "
    "--dependency-output /I /D /FI";

// 17 for `-std=c++17`, `/std:c++17` or `--std=gnu++1z`; 0 for any other flag.
int standard_of(std::string_view flag) {
  static const Regex form(R"((?:--?std[=:]|/std:)(?:c|gnu)\+\+(\w\w))");
  const std::optional<Groups> groups = form.match_whole(flag);
  if (!groups) return 0;
  const std::map<std::string_view, int> other_names{{"98", 3},  {"0x", 11}, {"1y", 14},
                                                    {"1z", 17}, {"2a", 20}, {"2b", 23}};
  const auto other = other_names.find((*groups)[1]);
  return other != other_names.end() ? other->second
                                    : static_cast<int>(parse_integer((*groups)[1]).value_or(0));
}

// nvcc splits the value of -Xcompiler at commas, and a shell then splits it at spaces.
Strings host_flags_in(std::string_view value) {
  if (value.size() > 1 && value.front() == value.back() && (value.front() == '\'' || value.front() == '"'))
    value = value.substr(1, value.size() - 2);
  if (value.find_first_of("\\'\"") != std::string_view::npos) return {};
  return split(value, ", ");
}

}  // namespace

ToolCommand::ToolCommand(Strings argv, std::string tool, std::string host)
    : argv_(std::move(argv)), tool_(std::move(tool)), host_(std::move(host)) {}

bool ToolCommand::is_meant_by(const Fix& fix) const {
  return includes(fix.tools, tool_) || includes(fix.tools, host_);
}

void ToolCommand::edit_own_flags(const Edit& edit) {
  Strings edited{argv_.front()};
  for (std::size_t i = 1; i < argv_.size(); ++i) {
    const std::string& word = argv_[i];
    // nvcc takes `-std c++14` for `-std=c++14`.
    if (tool_ == "nvcc" && matches_any(word, "-std --std -Werror --Werror") &&
        !argv_[i - 1].starts_with("-X") && argv_[i - 1] != "--compiler-options" && i + 1 < argv_.size()) {
      ++i;
      append(edited, edit(fmt::format("{}={}", word, argv_[i])).value_or(Strings{word, argv_[i]}));
      continue;
    }
    const bool is_path = word.starts_with('/') && status_of(word).kind != FileStatus::Kind::missing;
    const bool is_value = matches_any(argv_[i - 1], options_with_value) && !contains(argv_[i - 1], "=");
    append(edited, (is_path || is_value ? std::nullopt : edit(word)).value_or(Strings{word}));
  }
  argv_ = std::move(edited);
}

void ToolCommand::edit_host_flags(const Edit& edit) {
  Strings edited;
  for (std::size_t i = 0; i < argv_.size(); ++i) {
    const std::size_t first = i;
    std::string_view value = argv_[i];
    if (!consume(value, "-Xcompiler=") && !consume(value, "--compiler-options=")) {
      const bool has_value = matches_any(value, "-Xcompiler --compiler-options") && i + 1 < argv_.size();
      value = has_value ? std::string_view(argv_[++i]) : "";
    }
    const Strings given = host_flags_in(value);
    Strings flags;
    for (const std::string& flag : given) append(flags, edit(flag).value_or(Strings{flag}));
    if (flags == given)
      for (std::size_t kept = first; kept <= i; ++kept) edited.push_back(argv_[kept]);
    else if (!flags.empty())
      append(edited, Strings{"-Xcompiler", join(flags, ",")});
  }
  argv_ = std::move(edited);
}

void ToolCommand::add_flags(const Strings& flags, bool for_host) {
  if (flags.empty()) return;
  const Strings added = for_host ? Strings{"-Xcompiler", join(flags, ",")} : flags;
  argv_.insert(std::ranges::find(argv_, "--"), added.begin(), added.end());
}

Strings ToolCommand::raise_standard(int standard, bool has_failed) {
  Strings changes;
  int last = 0;  // the last flag is the one that counts
  const auto note = [&](const std::string& flag) {
    if (standard_of(flag) > 0) last = standard_of(flag);
    return std::optional<Strings>();
  };
  const auto raise = [&](const std::string& flag) -> std::optional<Strings> {
    if (standard_of(flag) == 0 || standard_of(flag) >= standard) return std::nullopt;
    const std::string raised = fmt::format("{}{}", flag.substr(0, flag.size() - 2), standard);
    changes.push_back(fmt::format("{} for {}", raised, flag));
    return Strings{raised};
  };
  edit_own_flags(note);
  const bool names_none = last == 0;
  if (last < standard) edit_own_flags(raise);
  if (names_none && has_failed) {
    changes.push_back(fmt::format("{}c++{}", has_slash_options() ? "/std:" : "-std=", standard));
    add_flags(changes, false);
  }
  last = 0;
  if (!host_.empty()) edit_host_flags(note);
  if (!host_.empty() && last < standard) edit_host_flags(raise);
  return changes;
}

std::optional<std::string> ToolCommand::edit_flags(const Fix& fix, const Target& target, bool has_failed) {
  if (fix.action == "add-archs") return add_archs(argv_, inherited_flags, target.archs, source_text);
  if (fix.action == "drop-archs") return drop_archs(argv_, inherited_flags, target.archs);

  Strings changes = fix.standard > 0 ? raise_standard(fix.standard, has_failed) : Strings();
  const auto replace = [&](const std::string& flag) -> std::optional<Strings> {
    for (const Replacement& rule : fix.flag_edits) {
      const std::optional<Groups> groups = rule.pattern.match_whole(flag);
      if (!groups) continue;
      Strings flags;
      for (const std::string& word : split(rule.text, " ")) flags.push_back(fill_in(word, *groups));
      if (flags != Strings{flag})
        changes.push_back(flags.empty() ? "no " + flag : fmt::format("{} for {}", join(flags, " "), flag));
      return flags;
    }
    return std::nullopt;
  };
  const bool is_for_own = includes(fix.tools, tool_);
  if (is_for_own) edit_own_flags(replace);
  if (includes(fix.tools, host_)) edit_host_flags(replace);
  Strings added = fix.flags;
  for (std::string& flag : added) flag = replace_all(flag, "{cuda}", target.cuda_home.string());
  add_flags(added, !is_for_own);
  sort_unique(changes);
  if (changes.empty() && fix.flags.empty()) return std::nullopt;
  return join(changes, ", ");
}

void ToolCommand::search_first(const Path& folder) {
  argv_.insert(argv_.begin() + 1, "-I" + folder.string());
}

void ToolCommand::include_first(const std::string& header) {
  add_flags(has_slash_options() ? Strings{"/FI" + header} : Strings{"-include", header}, false);
}

}  // namespace gpuwheel::fixes
