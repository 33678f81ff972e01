// Which cell does what next. Pure: no thread, no clock and no file.
//
// Each cell goes through three stages, and one worker runs one stage at a time:
//   prepare  makes the environment and activates the toolchain
//   build    finds the cell up to date, or compiles it
//   check    runs the gate and delivers the artefact
// Any stage may finish the cell. A `check` goes first, because its cell holds a lock that another run may be
// waiting for. Otherwise the earliest cell goes first. Only `build` waits for other cells, for three reasons:
//   1. The cell needs the wheels of other projects. Those cells come earlier, and must have finished.
//   2. An earlier sibling, which differs only in its Python, has not finished. The sibling's wheel may serve
//   this
//      Python too. Once any sibling's wheel is known to be for one Python alone, none waits.
//   3. A cell with the same project and backend is being built. Some objects, such as those with line
//      information, can be reused only in the work folder where they were compiled, so such cells take turns
//      at one folder. Once one of them has compiled with no such object, none waits.
// The earliest unfinished cell waits for nothing but a running stage, so the queue never stalls.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

namespace gpuwheel::pipeline {

enum class Stage { prepare, build, check };

// Cells and groups are known by their numbers, from 0.
struct QueuedCell {
  std::size_t sibling_group = 0;
  std::size_t folder_group = 0;
  std::vector<std::size_t> needs{};  // earlier cells
};

struct Turn {
  std::size_t cell = 0;
  Stage stage = Stage::prepare;

  bool operator==(const Turn&) const = default;
};

// What a stage learned.
struct StageOutcome {
  bool finished = false;        // the cell has its result; always so after `check`
  bool for_one_python = false;  // the cell has a wheel that no other Python can use
  bool works_anywhere = false;  // the cell compiled, and no object is bound to the work folder
};

class CellQueue {
 public:
  // Only this many unfinished cells are looked at, so that a farm does not make all its environments first.
  static constexpr std::size_t window = 32;

  explicit CellQueue(std::vector<QueuedCell> cells);

  // A stage that may start now, which then counts as running.
  std::optional<Turn> take();
  void complete(const Turn& turn, const StageOutcome& outcome);
  bool is_empty() const { return unfinished_.empty(); }

 private:
  struct CellState {
    Stage next = Stage::prepare;
    bool running = false;
  };
  struct SiblingGroup {
    std::set<std::size_t> unfinished;
    bool for_one_python = false;
  };
  struct FolderGroup {
    int building = 0;
    bool works_anywhere = false;
  };

  bool may_build(std::size_t cell) const;

  std::vector<QueuedCell> cells_;
  std::vector<CellState> states_;
  std::vector<SiblingGroup> sibling_groups_;
  std::vector<FolderGroup> folder_groups_;
  std::set<std::size_t> unfinished_;
  std::set<std::size_t> built_;  // and waiting for their check
};

}  // namespace gpuwheel::pipeline
