// What became of each compile: for the run's progress and summary, `cache stats` and `cache why`.
#pragma once

#include "base/finding.h"
#include "base/units.h"

namespace gpuwheel::compile {

struct Event {
  enum class Result { compiled, uncacheable, reused, reused_across_pythons, failed, other_shard };

  std::string source;  // relative to the project where possible
  Result result = Result::compiled;
  std::string reason{};    // why no object was reused
  std::int64_t began = 0;  // nanoseconds since 1970
  Seconds time{};
  std::uint64_t peak = 0;
  int restarts = 0;
  bool is_slim = false;
  std::string why_whole{};  // why a compile that was begun in stages was run whole after all
  Strings stages_run{};     // such as `cicc compute_90`
  Strings stages_reused{};

  // These reach the run, and are not kept in the cache's log.
  Findings warnings{};
  std::string output{};          // of a failed compile: the command and the compiler's messages, cut to size
  bool required = false;         // the build cannot do without this compile; see require_compiles()
  bool bound_to_folder = false;  // the object can be reused only from the same source and work folder

  bool was_reused() const { return result == Result::reused || result == Result::reused_across_pythons; }
  bool was_compiled() const { return result == Result::compiled || result == Result::uncacheable; }
};

using Events = std::vector<Event>;

std::string_view to_string(Event::Result result);
// As `cache why --json` shows it.
Value to_value(const Event& event);
// With all members, from a launcher to its run.
Value to_message(const Event& event);
// From either form. Nothing for a result that this program does not know.
std::optional<Event> event_from(const Value& json);

// The cache's log has one line for each event, so launchers need no lock. A large log starts again.
void append_event(const Path& log, const Event& event);
Events read_events(const Path& log);

}  // namespace gpuwheel::compile
