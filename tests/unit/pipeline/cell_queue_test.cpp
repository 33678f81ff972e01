#include "pipeline/cell_queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <thread>

#include "base/error.h"
#include "base/units.h"
#include "pipeline/workers.h"

namespace gpuwheel::pipeline {
namespace {

// Runs every `prepare`, and returns the other stages that may start then.
std::vector<Turn> take_all(CellQueue& queue) {
  std::vector<Turn> turns;
  while (const std::optional<Turn> turn = queue.take()) {
    if (turn->stage == Stage::prepare)
      queue.complete(*turn, {});
    else
      turns.push_back(*turn);
  }
  return turns;
}

Turn building(std::size_t cell) {
  return {cell, Stage::build};
}

Turn checking(std::size_t cell) {
  return {cell, Stage::check};
}

TEST(CellQueue, ProjectsBuildSideBySideWhileTheirOtherPythonsPrepare) {
  CellQueue queue({{0, 0}, {0, 0}, {1, 1}, {1, 1}});
  EXPECT_EQ(take_all(queue), (std::vector{building(0), building(2)}));
}

TEST(CellQueue, OtherPythonsCompileWhileTheFirstIsChecked) {
  CellQueue queue({{}, {}, {}});
  take_all(queue);
  queue.complete(building(0), {.for_one_python = true, .works_anywhere = true});
  EXPECT_EQ(take_all(queue), (std::vector{checking(0), building(1), building(2)}));
}

TEST(CellQueue, CellsTakeTurnsAtAFolderToWhichObjectsAreBound) {
  CellQueue queue({{}, {}, {}});
  take_all(queue);
  queue.complete(building(0), {.for_one_python = true});
  EXPECT_EQ(take_all(queue), (std::vector{checking(0), building(1)}));
}

TEST(CellQueue, AWheelThatMayServeOtherPythonsIsWaitedFor) {
  CellQueue queue({{}, {}});
  take_all(queue);
  queue.complete(building(0), {.works_anywhere = true});
  EXPECT_EQ(take_all(queue), std::vector{checking(0)});
  queue.complete(checking(0), {.finished = true});
  EXPECT_EQ(take_all(queue), std::vector{building(1)});
}

TEST(CellQueue, AFarmPreparesOnlyAFewCellsAhead) {
  CellQueue queue{std::vector<QueuedCell>(1000)};
  std::size_t taken = 0;
  while (queue.take()) ++taken;
  EXPECT_EQ(taken, CellQueue::window);
}

std::vector<QueuedCell> random_cells(std::mt19937& random) {
  std::vector<QueuedCell> cells(random() % 80);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    cells[i].sibling_group = random() % 9;
    cells[i].folder_group = cells[i].sibling_group / 3;
    while (i > 0 && random() % 3 == 0) cells[i].needs.push_back(random() % i);
  }
  return cells;
}

TEST(CellQueue, AnyRunEndsAndNoCellBuildsBeforeThoseItNeeds) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const std::vector<QueuedCell> cells = random_cells(random);
    const std::size_t workers = 1 + random() % 4;
    CellQueue queue(cells);
    std::vector<Turn> running;
    std::vector<int> stages_run(cells.size());
    std::vector<bool> finished(cells.size());
    while (!queue.is_empty()) {
      for (std::optional<Turn> turn; running.size() < workers && (turn = queue.take());) {
        ASSERT_EQ(static_cast<int>(turn->stage), stages_run[turn->cell]++) << seed;
        const auto is_finished = [&](std::size_t other) { return finished[other]; };
        ASSERT_FALSE(is_finished(turn->cell)) << seed;
        ASSERT_TRUE(turn->stage == Stage::prepare ||
                    std::ranges::all_of(cells[turn->cell].needs, is_finished))
            << seed;
        running.push_back(*turn);
      }
      ASSERT_FALSE(running.empty()) << "the queue stalled with the seed " << seed;
      std::ranges::shuffle(running, random);
      const Turn turn = running.back();
      running.pop_back();
      finished[turn.cell] = turn.stage == Stage::check || random() % 5 == 0;
      queue.complete(turn, {finished[turn.cell], random() % 4 == 0, random() % 4 == 0});
    }
    EXPECT_EQ(std::ranges::count(finished, false), 0) << seed;
  }
}

TEST(Workers, TwoCellsAreAtWorkAtOnce) {
  // Not a std::latch, which with GCC 12 for Windows now and then misses its wake-up.
  std::atomic<int> building = 0;
  std::atomic<int> stages = 0;
  run_stages(CellQueue({{0, 0}, {1, 1}}), 2, [&](const Turn& turn) {
    ++stages;
    if (turn.stage == Stage::build)
      for (++building; building < 2;) std::this_thread::yield();
    return StageOutcome{};
  });
  EXPECT_EQ(stages, 6);
}

TEST(Workers, CtrlCStartsNoFurtherStage) {
  std::atomic<int> stages = 0;
  const auto interrupted = [&](const Turn& /*turn*/) -> StageOutcome {
    ++stages;
    throw Interrupted();
  };
  EXPECT_THROW(run_stages(CellQueue{std::vector<QueuedCell>(20)}, 3, interrupted), Interrupted);
  EXPECT_LE(stages, 3);
}

TEST(Workers, ASmallBudgetOrOneJobMeansOneCellAtATime) {
  EXPECT_EQ(worker_count(2, 16 * gib), 3U);
  EXPECT_EQ(worker_count(64, 256 * gib), 8U);
  EXPECT_EQ(worker_count(8, 1 * gib), 1U);
  EXPECT_EQ(worker_count(1, 16 * gib), 1U);
}

}  // namespace
}  // namespace gpuwheel::pipeline
