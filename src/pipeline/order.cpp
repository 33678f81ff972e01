#include "pipeline/order.h"

#include <algorithm>
#include <set>

#include "base/error.h"

namespace gpuwheel::pipeline {
namespace {

const Strings& needs_of(const std::string& name, const Needs& needs) {
  static const Strings none;
  const auto found = needs.find(name);
  return found == needs.end() ? none : found->second;
}

// Every project in `left` needs another of them, so following the needs leads round a cycle.
Error cycle_among(const Strings& left, const Needs& needs) {
  Strings path{left.front()};
  while (std::ranges::count(path, path.back()) < 2)
    path.push_back(*std::ranges::find_first_of(needs_of(path.back(), needs), left));
  path.erase(path.begin(), std::ranges::find(path, path.back()));
  return Error::usage("the projects cannot be put in order", join(path, " needs "),
                      "build one of them in a run of its own, with a released wheel of the other");
}

// Numbers each distinct key, from 0.
std::size_t number_of(const std::string& key, std::map<std::string, std::size_t>& numbers) {
  return numbers.emplace(key, numbers.size()).first->second;
}

}  // namespace

Strings in_build_order(const Strings& names, const Needs& needs) {
  Strings ordered;
  Strings left = names;
  std::set<std::string> waiting(names.begin(), names.end());
  while (!left.empty()) {
    const auto ready = std::ranges::find_if(left, [&](const std::string& name) {
      return std::ranges::none_of(needs_of(name, needs),
                                  [&](const std::string& needed) { return waiting.contains(needed); });
    });
    if (ready == left.end()) throw cycle_among(left, needs);
    waiting.erase(ordered.emplace_back(*ready));
    left.erase(ready);
  }
  return ordered;
}

std::vector<QueuedCell> queued_cells(const std::vector<Cell>& cells, const Needs& needs) {
  std::map<std::string, std::size_t> folder_groups;
  std::map<std::string, std::size_t> sibling_groups;
  std::map<std::pair<std::string, std::string>, std::size_t> by_project_and_id;
  std::vector<QueuedCell> queued;
  for (const Cell& cell : cells) {
    const std::string folder =
        fmt::format("{} {} {}", cell.project, cell.target.to_string(), cell.backend.to_string());
    // No wheel serves both a free-threaded Python and another.
    const std::string siblings = fmt::format("{} {} {} {}", folder, cell.torch().to_string(), cell.config(),
                                             cell.python().free_threaded);
    QueuedCell entry{number_of(siblings, sibling_groups), number_of(folder, folder_groups)};
    for (const std::string& needed : needs_of(cell.project, needs))
      if (const auto found = by_project_and_id.find({needed, cell.id()}); found != by_project_and_id.end())
        entry.needs.push_back(found->second);
    by_project_and_id[{cell.project, cell.id()}] = queued.size();
    queued.push_back(std::move(entry));
  }
  return queued;
}

}  // namespace gpuwheel::pipeline
