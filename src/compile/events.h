// What became of each compile: for the run's summary, `cache stats` and `cache why`.
#pragma once

#include "base/units.h"
#include "base/value.h"

namespace gpuwheel::compile {

struct Event {
  enum class Result { compiled, uncacheable, reused, reused_across_pythons, failed, other_shard };

  std::string source;  // relative to the project where possible
  Result result = Result::compiled;
  std::string reason{};  // why it was not reused
  std::string warning_id{};
  std::string warning{};
  std::int64_t began = 0;  // nanoseconds since 1970
  Seconds time{};
  std::uint64_t peak = 0;
  int restarts = 0;
  Strings fixes{};               // ids in data/msvc_fixes.toml
  std::string output{};          // of a failed compile: the command and the compiler's messages, cut to size
  bool required = false;         // the build cannot do without this compile; see require_compiles()
  bool bound_to_folder = false;  // the object can be reused only from the same source and work folder

  bool was_reused() const { return result == Result::reused || result == Result::reused_across_pythons; }
  bool was_compiled() const { return result == Result::compiled || result == Result::uncacheable; }
};

using Events = std::vector<Event>;

std::string_view to_string(Event::Result result);
Value to_value(const Event& event);
// One line each, so that launchers need no lock. A log that has grown large starts again.
void append_event(const Path& log, const Event& event);
Events read_events(const Path& log);

}  // namespace gpuwheel::compile
