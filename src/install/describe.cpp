#include <algorithm>
#include <array>
#include <utility>

#include "install/install.h"
#include "io/report.h"

namespace gpuwheel::install {
namespace {

std::string action_name(Action action) {
  constexpr std::array names{"present", "wheel", "build", "plain", "failed"};
  return names[static_cast<std::size_t>(action)];
}

std::string with_version(const Package& package) {
  return printable(package.version.empty() ? package.name : package.name + " " + package.version);
}

Strings names_with(const std::vector<Package>& packages, std::initializer_list<Action> actions) {
  Strings names;
  for (const Package& package : packages)
    if (std::ranges::count(actions, package.action) > 0) names.push_back(printable(package.name));
  return names;
}

}  // namespace

bool Result::succeeded() const {
  return !has_error(findings) && std::ranges::count(packages, Action::failed, &Package::action) == 0;
}

std::string describe_plan(const std::vector<Package>& packages) {
  std::vector<Strings> rows;
  Strings plain;
  for (const Package& package : packages) {
    if (package.action == Action::plain)
      plain.push_back(with_version(package));
    else if (package.action != Action::present || package.tied)
      rows.push_back({"  " + action_name(package.action), with_version(package), printable(package.from)});
  }
  std::string text = rows.empty() ? "" : report::format_table(rows);
  if (plain.empty()) return text;
  std::string line = "  plain ";
  for (const std::string& name : plain) {
    if (line.size() + name.size() > 100) text += std::exchange(line, std::string(8, ' ')) + "\n";
    line += fmt::format(" {},", name);
  }
  line.back() = '\n';
  return text + line;
}

std::string describe(const Result& result) {
  const Strings changed = names_with(result.packages, {Action::wheel, Action::build, Action::plain});
  const Strings failed = names_with(result.packages, {Action::failed});
  const std::string plan = result.dry_run ? describe_plan(result.packages) : "";
  if (!result.succeeded())
    return fmt::format(
        "{}Nothing was changed{}\n", plan,
        failed.empty() ? "" : fmt::format(": {} cannot be installed", join_words(failed, "and")));
  if (result.dry_run && !changed.empty())
    return fmt::format("{}Would install {}\n", plan, counted(changed.size(), "package"));
  Strings working;
  for (const Package& package : result.packages)
    if (package.tied && !result.dry_run &&
        std::ranges::count(package.findings, FindingId("import-not-finished"), &Finding::id) == 0)
      working.push_back(printable(package.name));
  return fmt::format(
      "{}{}{}\n", plan,
      changed.empty() ? "Nothing to install" : "Installed " + counted(changed.size(), "package"),
      working.empty()
          ? ""
          : fmt::format("; {} import{}", join_words(working, "and"), working.size() == 1 ? "s" : ""));
}

Value to_value(const Result& result) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Value() : Value(text); };
  Value packages = Value::array();
  for (const Package& package : result.packages)
    packages.push(Value::table({{"name", package.name},
                                {"version", or_null(package.version)},
                                {"action", action_name(package.action)},
                                {"file", or_null(package.file)},
                                {"findings", gpuwheel::to_value(package.findings)}}));
  return Value::table({{"dry_run", result.dry_run},
                       {"changed", result.changed},
                       {"packages", packages},
                       {"findings", gpuwheel::to_value(result.findings)}});
}

}  // namespace gpuwheel::install
