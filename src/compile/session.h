// The run's side of its compiles: points the builds at the launcher, and gathers what the launchers report.
#pragma once

#include <memory>
#include <mutex>

#include "base/error.h"
#include "compile/options.h"
#include "compile/summary.h"
#include "fixes/applied.h"
#include "platform/process.h"

namespace gpuwheel::compile {

// Not an Error, so that it passes the handlers that turn those into a failed step.
struct TimeUp : std::exception {
  const char* what() const noexcept override { return "the time limit was reached"; }
  Error as_error() const {
    return Error(what(), "", "run it again to go on; finished compiles are in the cache")
        .with_id("time-limit");
  }
};

constexpr std::uint64_t memory_for_a_cell = 512 * mib;

// One for each run. Safe to use from several threads.
class Session {
 public:
  explicit Session(const Options& options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // Throws TimeUp.
  void check_time() const;
  // The most compiles at once.
  unsigned jobs() const;
  // The memory for all compiles, as it was when the run began. Each active cell but the first takes
  // `memory_for_a_cell` out of it, for its own Python with torch.
  std::uint64_t budget() const { return budget_; }
  // Writes the trace, and returns the summary. Does neither when nothing went through the launcher.
  std::string finish(const Path& trace) const;
  // For `gpuwheel run`: one command as a cell of its own, and the summary. Returns the command's status.
  int run(Command command);

 private:
  friend class CellCompiles;

  struct Services;

  std::uint32_t open_cell();
  void close_cell();

  Options options_;
  std::uint64_t budget_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  mutable std::mutex mutex_;                // guards the members below
  std::vector<Events> events_;              // of each cell that was activated, by its number
  std::vector<fixes::AppliedFixes> fixes_;  // likewise
  std::vector<CellEvents> closed_;
  unsigned active_cells_ = 0;
  std::unique_ptr<Services> services_;  // from the first activation on
};

// The compiles of one cell, for the use of that cell's thread. Starts nothing until activate().
class CellCompiles {
 public:
  // `project` keeps apart what is remembered of two projects' files of one name.
  CellCompiles(Session& session, std::string name, std::string project);
  CellCompiles(const CellCompiles&) = delete;
  CellCompiles& operator=(const CellCompiles&) = delete;
  ~CellCompiles();

  // Puts the launcher before the compilers of whatever runs with `variables`. `source_root` is a copy of the
  // project, so its path is kept out of the objects.
  void activate(Variables& variables, const Path& source_root);
  // The compiles that have ended so far, also after close().
  Events events() const;
  // Those that the launchers have applied.
  fixes::AppliedFixes fixes() const;
  // The sources that are being compiled now.
  Strings running() const;
  // The first required compile that failed after the launcher's own retries; see require_compiles().
  std::optional<Event> failure() const;
  // Forgets the events and the fixes before a second try, so that the summary tells of that try.
  void discard();
  // Files the events for the summary, waits for the shared cache, and returns the warnings.
  Findings close();

 private:
  Session* session_;
  std::string name_;
  std::string project_;
  std::optional<std::uint32_t> number_;
  bool is_active_ = false;
};

// Says that the build fails if any compile under a command with these `variables` does, as under
// `cmake --build`. Other compiles may be questions to the compiler, whose failure is an answer. Inside a
// Python build, data/python/required_compiles.py decides.
void require_compiles(Variables& variables);

}  // namespace gpuwheel::compile
