// The steps of one cell in their order, for wheels and libraries alike.
#pragma once

#include <optional>
#include <vector>

#include "pipeline/cell_queue.h"
#include "pipeline/run.h"
#include "pipeline/work_lease.h"
#include "steps/fingerprint.h"
#include "steps/project_fixes.h"
#include "steps/variables.h"

namespace gpuwheel::pipeline {

// Holds what one stage hands to the next. One thread at a time may use it.
class CellBuild {
 public:
  // Gives the wheels of the run's other projects that the build needs, or throws why one is missing.
  using NeededWheels = std::function<std::vector<Path>()>;

  // `position`, such as `[2/8]`, and `name` begin the cell's progress lines.
  CellBuild(Run& run, ProjectFiles& files, const plan::PlannedCell& planned, const std::string& position,
            const std::string& name, NeededWheels needed_wheels);

  // Every Error becomes a finding of the result. Only Ctrl-C and a fault of gpuwheel's own are thrown.
  StageOutcome run(Stage stage);
  // Whole once a stage has finished the cell.
  const CellResult& result() const { return result_; }

 private:
  // Each stage finishes the cell by giving it a status.
  void prepare();
  void build();
  void check();

  bool passes_machine_checks();
  bool keep_if_up_to_date();
  bool borrow_wheel();
  void compile_in(const steps::WorkFolder& work);
  // Returns false after a failure for which a further fix is known.
  bool try_to_make(const steps::WorkFolder& work);
  fixes::AppliedFixes applied_fixes() const;
  void make_wheel(const steps::WorkFolder& work);
  void make_library(const steps::WorkFolder& work);
  // Runs `compile` with the launcher before the compilers. Returns false in a shard, which makes no artefact.
  bool with_launcher(Variables& variables, const steps::WorkFolder& work, const Path& source_root,
                     const std::function<void()>& compile);
  void deliver();
  void fail(const Error& error);
  void finish();
  bool is_for_one_python() const;

  Run* run_;
  ProjectFiles* files_;
  const plan::PlannedCell* planned_;
  NeededWheels needed_wheels_;
  std::string name_;  // in messages
  CellPaths paths_;
  compile::CellCompiles compiles_;
  CellRunner runner_;
  CellResult result_;
  std::optional<Status> status_;
  std::optional<FileLock> lock_;

  // From prepare().
  steps::CellVariables variables_;
  resolve::Recipe recipe_;
  toolchain::Toolchain toolchain_;
  bool machine_is_checked_ = false;
  // From build().
  std::vector<Path> wheels_;
  std::optional<steps::ProjectFixes> fixes_;  // only where the cell compiles
  steps::Fingerprint fingerprint_;
  steps::Record record_;  // of the last build, until deliver() saves this build's
  Path candidate_;        // the artefact, before the gate
};

}  // namespace gpuwheel::pipeline
