#include "pipeline/cell_queue.h"

#include <algorithm>
#include <utility>

namespace gpuwheel::pipeline {

CellQueue::CellQueue(std::vector<QueuedCell> cells) : cells_(std::move(cells)), states_(cells_.size()) {
  for (std::size_t number = 0; number < cells_.size(); ++number) {
    const QueuedCell& cell = cells_[number];
    sibling_groups_.resize(std::max(sibling_groups_.size(), cell.sibling_group + 1));
    folder_groups_.resize(std::max(folder_groups_.size(), cell.folder_group + 1));
    sibling_groups_[cell.sibling_group].unfinished.insert(number);
    unfinished_.insert(number);
  }
}

bool CellQueue::may_build(std::size_t cell) const {
  const SiblingGroup& siblings = sibling_groups_[cells_[cell].sibling_group];
  const FolderGroup& folder = folder_groups_[cells_[cell].folder_group];
  return std::ranges::none_of(cells_[cell].needs,
                              [&](std::size_t other) { return unfinished_.contains(other); }) &&
         (siblings.for_one_python || *siblings.unfinished.begin() == cell) &&
         (folder.works_anywhere || folder.building == 0);
}

std::optional<Turn> CellQueue::take() {
  if (!built_.empty()) {
    const std::size_t cell = built_.extract(built_.begin()).value();
    states_[cell].running = true;
    return Turn{cell, Stage::check};
  }
  std::size_t seen = 0;
  for (const std::size_t cell : unfinished_) {
    if (++seen > window) break;
    CellState& state = states_[cell];
    if (state.running || (state.next == Stage::build && !may_build(cell))) continue;
    state.running = true;
    if (state.next == Stage::build) ++folder_groups_[cells_[cell].folder_group].building;
    return Turn{cell, state.next};
  }
  return std::nullopt;
}

void CellQueue::complete(const Turn& turn, const StageOutcome& outcome) {
  SiblingGroup& siblings = sibling_groups_[cells_[turn.cell].sibling_group];
  FolderGroup& folder = folder_groups_[cells_[turn.cell].folder_group];
  if (turn.stage == Stage::build) --folder.building;
  siblings.for_one_python |= outcome.for_one_python;
  folder.works_anywhere |= outcome.works_anywhere;
  states_[turn.cell] = {.next = turn.stage == Stage::prepare ? Stage::build : Stage::check};
  if (outcome.finished || turn.stage == Stage::check) {
    siblings.unfinished.erase(turn.cell);
    unfinished_.erase(turn.cell);
  } else if (turn.stage == Stage::build) {
    built_.insert(turn.cell);
  }
}

}  // namespace gpuwheel::pipeline
