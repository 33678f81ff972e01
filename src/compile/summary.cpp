#include "compile/summary.h"

#include <algorithm>
#include <utility>

#include "io/report.h"

namespace gpuwheel::compile {
namespace {

constexpr std::size_t files_shown = 3;
// A trace counts in microseconds, and needs thread ids that differ between its processes.
constexpr std::int64_t nanoseconds_per_tick = 1000;
constexpr int rows_per_cell = 1000;

// The first few of `events`, each source once.
Events first_sources(const Events& events) {
  Events first;
  for (const Event& event : events)
    if (first.size() < files_shown && std::ranges::count(first, event.source, &Event::source) == 0)
      first.push_back(event);
  return first;
}

std::string counts_line(const Events& events) {
  const auto count = [&](Event::Result result) { return std::ranges::count(events, result, &Event::result); };
  std::string line =
      fmt::format("{} compiled, {} reused", std::ranges::count_if(events, &Event::was_compiled),
                  std::ranges::count_if(events, &Event::was_reused));
  int restarts = 0;
  for (const Event& event : events) restarts += event.restarts;
  if (const auto n = count(Event::Result::reused_across_pythons))
    line += fmt::format(" ({} from another Python)", n);
  if (const auto n = std::ranges::count_if(
          events, [](const Event& event) { return event.was_compiled() && !event.why_whole.empty(); }))
    line += fmt::format(", {} compiled whole (see `gpuwheel cache why`)", n);
  if (const auto n = count(Event::Result::uncacheable))
    line += fmt::format(", {} not cacheable (see `gpuwheel cache why`)", n);
  if (const auto n = count(Event::Result::other_shard)) line += fmt::format(", {} left to other shards", n);
  if (const auto n = count(Event::Result::failed)) line += fmt::format(", {} failed", n);
  if (restarts > 0) line += fmt::format("; {} for lack of memory", counted(restarts, "restart"));
  return line + "\n";
}

}  // namespace

std::string summarise(const std::vector<CellEvents>& cells) {
  Events events;
  for (const CellEvents& cell : cells) append(events, cell.events);
  if (events.empty()) return {};
  const std::string counts = counts_line(events);
  std::erase_if(events, [](const Event& event) { return !event.was_compiled(); });
  std::vector<Strings> rows;
  const auto add_rows = [&](std::string heading) {
    for (const Event& event : first_sources(events))
      rows.push_back({std::exchange(heading, ""), format_duration(event.time), format_size(event.peak),
                      printable(event.source)});
  };
  std::ranges::sort(events, std::greater(), &Event::time);
  add_rows("Slowest");
  std::ranges::sort(events, std::greater(), &Event::peak);
  if (events.size() > files_shown) add_rows("Largest");
  return counts + (rows.empty() ? "" : report::format_table(rows));
}

Value trace_of(const std::vector<CellEvents>& cells) {
  std::int64_t origin = INT64_MAX;
  for (const CellEvents& cell : cells)
    for (const Event& event : cell.events)
      if (event.began > 0) origin = std::min(origin, event.began);
  Value items = Value::array();
  int process = 0;
  for (CellEvents cell : cells) {
    items.push(Value::table({{"ph", "M"},
                             {"name", "process_name"},
                             {"pid", ++process},
                             {"args", Value::table({{"name", cell.name}})}}));
    std::ranges::sort(cell.events, {}, &Event::began);
    std::vector<std::int64_t> busy_until;
    for (const Event& event : cell.events) {
      if (event.began == 0) continue;
      const std::int64_t start = (event.began - origin) / nanoseconds_per_tick;
      const std::int64_t length = std::chrono::duration_cast<std::chrono::microseconds>(event.time).count();
      const auto row = std::ranges::find_if(busy_until, [&](std::int64_t end) { return end <= start; }) -
                       busy_until.begin();
      if (row == std::ssize(busy_until)) busy_until.push_back(0);
      busy_until[row] = start + length;
      items.push(Value::table({{"ph", "X"},
                               {"name", event.source},
                               {"cat", to_string(event.result)},
                               {"pid", process},
                               {"tid", rows_per_cell * process + row},
                               {"ts", start},
                               {"dur", length},
                               {"args", to_value(event)}}));
    }
  }
  return Value::table({{"traceEvents", items}});
}

}  // namespace gpuwheel::compile
