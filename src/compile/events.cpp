#include "compile/events.h"

#include "base/error.h"
#include "io/staged.h"
#include "io/text_file.h"

namespace gpuwheel::compile {
namespace {

constexpr int record_format = 1;
constexpr std::uint64_t largest_log = 16 * mib;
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
                       {"restarts", event.restarts},
                       {"slim", event.is_slim},
                       {"why_whole", event.why_whole},
                       {"stages_run", event.stages_run},
                       {"stages_reused", event.stages_reused}});
}

Value to_message(const Event& event) {
  Value message = to_value(event);
  message.set("warnings", to_value(event.warnings)).set("output", event.output);
  return message.set("required", event.required).set("bound_to_folder", event.bound_to_folder);
}

std::optional<Event> event_from(const Value& json) {
  const auto index = std::ranges::find(result_names, json["result"].text()) - result_names.begin();
  if (index == std::ssize(result_names)) return std::nullopt;
  return Event{.source = json["source"].text(),
               .result = static_cast<Event::Result>(index),
               .reason = json["reason"].text(),
               .began = json["began"].integer(),
               .time = Seconds(json["seconds"].real()),
               .peak = static_cast<std::uint64_t>(json["peak"].integer()),
               .restarts = static_cast<int>(json["restarts"].integer()),
               .is_slim = json["slim"].boolean(),
               .why_whole = json["why_whole"].text(),
               .stages_run = json["stages_run"].strings(),
               .stages_reused = json["stages_reused"].strings(),
               .warnings = findings_from(json["warnings"]),
               .output = json["output"].text(),
               .required = json["required"].boolean(),
               .bound_to_folder = json["bound_to_folder"].boolean()};
}

void append_event(const Path& log, const Event& event) {
  create_folder(log.parent_path());
  if (status_of(log).size > largest_log) remove_quietly(log);
  File(log, File::Mode::append).write(to_compact_json(to_value(event).set("format", record_format)) + "\n");
}

Events read_events(const Path& log) {
  Events events;
  for (const std::string& line : split(is_file(log) ? read_file(log) : "", "\n")) {
    try {
      const Value json = parse_json(line, "the log of compiles");
      if (const auto event = event_from(json); event && json["format"].integer() == record_format)
        events.push_back(*event);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a killed launcher may leave half a line
    }
  }
  return events;
}

}  // namespace gpuwheel::compile
