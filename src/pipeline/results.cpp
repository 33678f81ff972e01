#include "pipeline/results.h"

#include <algorithm>
#include <array>
#include <map>

#include "io/report.h"
#include "plan/describe.h"
#include "platform/files.h"

namespace gpuwheel::pipeline {
namespace {

using Rows = std::vector<Strings>;

constexpr std::array all_statuses{Status::built, Status::up_to_date, Status::partial, Status::failed,
                                  Status::skipped};
constexpr std::size_t widest_table = 120;

Value path_or_null(const Path& path) {
  return path.empty() ? Value() : Value(path);
}

std::string where_to_look(const CellResult& result) {
  if (result.status == Status::skipped) return "for another system";
  if (result.artifact.empty() && !result.published.empty()) return "published as " + result.published;
  const Path& file = result.artifact.empty() ? result.log : result.artifact;
  return file.empty() ? "" : from_working_folder(file).string();
}

Rows rows_of_one_project(const Results& results) {
  Rows rows{{"Cell", "Status", "Time", "Device code", "Result"}};
  for (const CellResult& result : results.cells) {
    const bool ran = result.status != Status::skipped;
    const std::string device_code = result.device_code.empty() ? "-" : join(result.device_code, ", ");
    rows.push_back({result.cell.id(), std::string(to_string(result.status)),
                    ran ? format_duration(result.time) : "", ran ? device_code : "", where_to_look(result)});
  }
  return rows;
}

// A row for each cell and a column for each project.
Rows cells_against_projects(const Results& results) {
  Rows rows{{"Cell"}};
  append(rows.front(), results.projects);
  std::map<std::string, std::size_t> row_of;
  for (const CellResult& result : results.cells) {
    const auto [entry, is_new] = row_of.emplace(result.cell.id(), rows.size());
    if (is_new) rows.emplace_back(results.projects.size() + 1, "-").front() = entry->first;
    const auto column = std::ranges::find(results.projects, result.cell.project) - results.projects.begin();
    rows[entry->second][static_cast<std::size_t>(column) + 1] = to_string(result.status);
  }
  return rows;
}

Rows transposed(const Rows& rows) {
  Rows turned(rows.front().size());
  for (const Strings& row : rows)
    for (std::size_t column = 0; column < row.size(); ++column) turned[column].push_back(row[column]);
  turned.front().front() = "Project";
  return turned;
}

// For a farm that is too wide for either table.
Rows counts_by_project(const Results& results) {
  std::map<std::pair<std::string, Status>, int> counts;
  for (const CellResult& result : results.cells) ++counts[{result.cell.project, result.status}];
  Rows rows{{"Project"}};
  for (const Status status : all_statuses) rows.front().emplace_back(to_string(status));
  for (const std::string& project : results.projects) {
    rows.push_back({project});
    for (const Status status : all_statuses) {
      const int count = counts[{project, status}];
      rows.back().push_back(count == 0 ? "-" : std::to_string(count));
    }
  }
  return rows;
}

std::string table_of_projects(const Results& results) {
  const Rows by_cell = cells_against_projects(results);
  for (const Rows& rows : {by_cell, transposed(by_cell)}) {
    std::string table = report::format_table(rows);
    const Strings lines = split_lines(table);
    if (std::ranges::all_of(lines, [](const std::string& line) { return line.size() <= widest_table; }))
      return table;
  }
  return report::format_table(counts_by_project(results));
}

std::string table_of_failures(const Results& results) {
  Rows rows{{"Failed", "Cell", "Finding", "Log"}};
  for (const CellResult& result : results.cells) {
    const auto error = std::ranges::find(result.findings, Severity::error, &Finding::severity);
    if (result.status == Status::failed && error != result.findings.end())
      rows.push_back(
          {result.cell.project, result.cell.id(), std::string(error->id.name()), where_to_look(result)});
  }
  return rows.size() == 1 ? "" : "\n" + report::format_table(rows);
}

// A line for each project that needed any.
std::string lines_of_fixes(const Results& results) {
  std::map<std::string, Strings> ids_of;
  for (const CellResult& result : results.cells)
    for (const fixes::Applied& fix : result.fixes) ids_of[result.cell.project].push_back(fix.id);
  std::string lines;
  for (auto& [project, ids] : ids_of) {
    sort_unique(ids);
    lines += fmt::format("Fixes{}: {}\n", results.projects.size() == 1 ? "" : " for " + project,
                         printable(join(ids, ", ")));
  }
  return lines;
}

}  // namespace

std::string_view to_string(Status status) {
  constexpr std::array names{"built", "up-to-date", "partial", "failed", "skipped"};
  return names[static_cast<std::size_t>(status)];
}

bool Results::succeeded() const {
  return !has_error(findings) &&
         std::ranges::none_of(cells, [](const CellResult& result) { return has_error(result.findings); });
}

std::string describe(const Results& results) {
  const std::string tables = results.projects.size() == 1
                                 ? report::format_table(rows_of_one_project(results))
                                 : table_of_projects(results) + table_of_failures(results);
  const std::string details = lines_of_fixes(results) + results.compile_summary;
  return details.empty() ? tables : fmt::format("{}\n{}", tables, details);
}

Value to_value(const Results& results) {
  Value cells = Value::array();
  for (const CellResult& result : results.cells)
    cells.push(Value::table({{"id", result.cell.id()},
                             {"project", result.cell.project},
                             {"cpu", result.cell.target.cpu},
                             {"status", to_string(result.status)},
                             {"artifact", path_or_null(result.artifact)},
                             {"published", result.published.empty() ? Value() : Value(result.published)},
                             {"log", path_or_null(result.log)},
                             {"compiled", result.compiled},
                             {"reused", result.reused},
                             {"seconds", result.time.count()},
                             {"device_code", result.device_code},
                             {"fixes", to_value(result.fixes)},
                             {"findings", gpuwheel::to_value(result.findings)}}));
  return Value::table({{"cells", std::move(cells)},
                       {"dropped", plan::to_value(results.dropped)},
                       {"findings", gpuwheel::to_value(results.findings)},
                       {"seconds", results.time.count()},
                       {"trace", path_or_null(results.trace)}});
}

}  // namespace gpuwheel::pipeline
