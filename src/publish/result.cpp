#include "publish/result.h"

#include <algorithm>
#include <array>

#include "base/units.h"
#include "io/report.h"

namespace gpuwheel::publish {
namespace {

std::string action_name(Action action) {
  constexpr std::array names{"upload", "unchanged", "conflict", "yank", "unyank"};
  return names[static_cast<std::size_t>(action)];
}

std::uint64_t count_of(const std::vector<Change>& changes, Action action) {
  return std::ranges::count(changes, action, &Change::action);
}

std::string closing_line(const Result& result) {
  const std::uint64_t conflicts =
      count_of(result.files, Action::conflict) + count_of(result.index, Action::conflict);
  const std::uint64_t unchanged = count_of(result.files, Action::unchanged);
  const std::uint64_t changed = result.files.size() - unchanged - count_of(result.files, Action::conflict);
  if (result.failed() && !result.applied) return fmt::format("Nothing was changed in {}", result.destination);
  const std::string counts = fmt::format("{} and {}, {} unchanged{}", counted(changed, "file"),
                                         counted(result.index.size(), "index file"), unchanged,
                                         conflicts == 0 ? "" : ", " + counted(conflicts, "conflict"));
  if (result.applied) return fmt::format("Updated {}: {}", result.destination, counts);
  return fmt::format("Dry run. This would update {}: {}", result.destination, counts);
}

}  // namespace

std::string to_text(const Result& result) {
  std::vector<Strings> rows;
  rows.reserve(result.files.size() + result.index.size());
  for (const Change& file : result.files)
    rows.push_back(
        {file.replaces ? "replace" : action_name(file.action), printable(file.key), format_size(file.size)});
  for (const Change& file : result.index)
    rows.push_back(
        {file.action == Action::upload ? "index" : action_name(file.action), printable(file.key), ""});
  std::string text = report::format_table(rows) + closing_line(result) + "\n";
  if (result.applied)
    for (const std::string& url : result.index_urls) text += fmt::format("Index: {}\n", url);
  return text;
}

Value to_value(const Result& result) {
  Value files = Value::array();
  for (const Change& file : result.files)
    files.push(Value::table({{"path", file.path.empty() ? Value() : Value(file.path)},
                             {"key", file.key},
                             {"action", action_name(file.action)},
                             {"replaces", file.replaces},
                             {"size", file.size},
                             {"sha256", file.sha256},
                             {"url", file.url}}));
  Value index = Value::array();
  for (const Change& file : result.index)
    index.push(Value::table({{"key", file.key}, {"action", action_name(file.action)}}));
  return Value::table({{"dry_run", result.dry_run},
                       {"applied", result.applied},
                       {"destination", result.destination},
                       {"files", files},
                       {"index", index},
                       {"index_urls", result.index_urls},
                       {"findings", gpuwheel::to_value(result.findings)}});
}

}  // namespace gpuwheel::publish
