#include "compile/events.h"

#include "base/error.h"
#include "io/staged.h"
#include "io/text_file.h"

namespace gpuwheel::compile {
namespace {

constexpr int record_format = 1;
constexpr std::array<std::string_view, 6> result_names{
    "compiled", "uncacheable", "reused", "reused-across-pythons", "failed", "other-shard"};

}  // namespace

std::string_view to_string(Event::Result result) {
  return result_names[static_cast<std::size_t>(result)];
}

Value to_value(const Event& event) {
  return Value::table({{"source", event.source},
                       {"result", to_string(event.result)},
                       {"reason", event.reason},
                       {"began", event.began},
                       {"seconds", event.time.count()},
                       {"peak", event.peak},
                       {"restarts", event.restarts}});
}

void append_event(const Path& log, const Event& event) {
  create_folder(log.parent_path());
  if (status_of(log).size > 16 * mib) remove_quietly(log);
  Value line = to_value(event);
  line.set("format", record_format).set("warning_id", event.warning_id).set("warning", event.warning);
  if (!event.fixes.empty()) line.set("fixes", event.fixes);
  if (!event.output.empty()) line.set("output", event.output);
  line.set("required", event.required).set("bound_to_folder", event.bound_to_folder);
  File(log, File::Mode::append).write(to_compact_json(line) + "\n");
}

Events read_events(const Path& log) {
  Events events;
  for (const std::string& line : split(is_file(log) ? read_file(log) : "", "\n")) {
    try {
      const Value json = parse_json(line, "the log of compiles");
      const auto index = std::ranges::find(result_names, json["result"].text()) - result_names.begin();
      if (json["format"].integer() != record_format || index == std::ssize(result_names)) continue;
      events.push_back({json["source"].text(), static_cast<Event::Result>(index), json["reason"].text(),
                        json["warning_id"].text(), json["warning"].text(), json["began"].integer(),
                        Seconds(json["seconds"].real()), static_cast<std::uint64_t>(json["peak"].integer()),
                        static_cast<int>(json["restarts"].integer()), json["fixes"].strings(),
                        json["output"].text(), json["required"].boolean(),
                        json["bound_to_folder"].boolean()});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a killed launcher may leave half a line
    }
  }
  return events;
}

}  // namespace gpuwheel::compile
