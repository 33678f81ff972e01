// What the steps of one cell share.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "base/error.h"
#include "build/build.h"
#include "build/progress.h"
#include "compile/session.h"
#include "environment/managed.h"
#include "io/lock.h"
#include "source/snapshot.h"

namespace gpuwheel::build {

// What the cells of one run share.
struct Run {
  // `cells` are those for this system.
  Run(const Options& given, source::Source project, const std::vector<plan::PlannedCell>& cells);

  Path record_file(const Cell& cell) const;
  // Copies the snapshot's files out of the user's reach, unless that is done or they are gpuwheel's own.
  void freeze();

  Options options;  // `out` is absolute
  source::Source source;
  source::Surroundings surroundings;
  source::Snapshot snapshot;
  std::map<Path, std::string> patches;  // their texts, from the moment of the snapshot
  compile::Session compiles;
  std::set<std::string> said;  // notes are shown once, however many cells have them
  std::map<std::string, Cell>
      wheels_for_any_python;            // the cell that made each, by its inputs without the Python
  std::map<Path, std::string> written;  // each artefact, and the cell that made it
};

class Job {
 public:
  Job(Run& run, const plan::PlannedCell& planned, const std::string& position, CellResult& result);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  Run& run() const { return *run_; }
  const plan::PlannedCell& planned() const { return *planned_; }
  const Cell& cell() const { return planned_->cell; }
  const plan::Settings& settings() const { return planned_->settings; }
  CellResult& result() const { return *result_; }
  compile::CellCompiles& compiles() { return compiles_; }
  Progress& progress() { return progress_; }
  // Scratch space, empty at first. It is the same for each cell of a project, unless another run is using it,
  // because objects with debug information can be reused only where their paths are equal.
  const Path& work() const { return work_; }
  // Where a file of the work folder lies once the cell has failed.
  Path kept(const Path& file) const;
  Path record_file() const { return run_->record_file(cell()); }

  // Shows the finding, logs it, and adds it to the result.
  void add_finding(const Finding& finding);
  void log(std::string_view line);
  // Runs `command` with its output in the log, and returns its status.
  int execute(const std::string& activity, const Command& command);
  // The same, but throws `failure` with the lines that tell most about it.
  void require(const std::string& activity, const Command& command, const std::string& failure);
  environment::Runner runner();
  void finish();

 private:
  File& log_file();
  std::string last_output();  // the end of what the last command wrote
  Path own_folder() const;
  void keep_work();

  Run* run_;
  const plan::PlannedCell* planned_;
  CellResult* result_;
  std::string key_;
  FileLock lock_;
  std::optional<FileLock> project_lock_;
  Path work_;
  Progress progress_;
  compile::CellCompiles compiles_;
  std::string early_log_;  // a cell that turns out to be up to date keeps the log of its build
  std::optional<File> log_;
  std::uint64_t command_start_ = 0;
};

}  // namespace gpuwheel::build
