#include "engine/scheduler.h"

#include <gtest/gtest.h>

#include <random>

#include "engine/simulation.h"

namespace gpuwheel::engine {
namespace {

Job known_job(std::uint64_t id, std::uint64_t peak, double duration = 1) {
  return {id, {.memory = peak, .duration = duration, .known = true}};
}

std::string running_ids(const Scheduler& scheduler) {
  std::string ids;
  for (const Job& job : scheduler.jobs)
    if (job.state == Job::State::running) ids += std::to_string(job.id);
  return ids;
}

TEST(Scheduler, StartsTheLongestThatFit) {
  Scheduler scheduler{
      9 * gib, 16, {known_job(1, 6 * gib, 5), known_job(2, 6 * gib, 9), known_job(3, 2 * gib)}};
  scheduler.decide(0);
  EXPECT_EQ(running_ids(scheduler), "23");
}

TEST(Scheduler, TheEarliestGroupOfEachRunGoesFirst) {
  Scheduler scheduler{8 * gib, 2, {known_job(1, gib, 9), known_job(2, gib, 2), known_job(3, gib, 1)}};
  scheduler.jobs[0].demand.group = 1;
  scheduler.jobs[2].demand.run = 7;
  scheduler.jobs[2].demand.group = 5;
  scheduler.decide(0);
  EXPECT_EQ(running_ids(scheduler), "23");
}

TEST(Scheduler, StartsAJobThatReachesItsPeakOnlyAfterAnotherHasEnded) {
  Scheduler scheduler{8 * gib, 2, {known_job(1, 6 * gib, 10), known_job(2, 6 * gib, 9)}};
  scheduler.jobs[1].demand.steepness = gib;
  scheduler.decide(0);
  scheduler.decide(7);
  EXPECT_EQ(running_ids(scheduler), "1");
  scheduler.decide(9);
  EXPECT_EQ(running_ids(scheduler), "12");
}

TEST(Scheduler, MeasuresSeldomOnlyWhileThereIsRoom) {
  Scheduler scheduler{16 * gib, 2, {known_job(1, 7 * gib), known_job(2, 8 * gib)}};
  scheduler.decide(0);
  const auto interval = [&](double now) {
    return scheduler.sampling_interval(*scheduler.find(1), now).count();
  };
  EXPECT_DOUBLE_EQ(interval(0.5), 0.025);
  EXPECT_DOUBLE_EQ(interval(60), 0.25);
  scheduler.find(1)->observe(7 * gib, 60);
  scheduler.find(2)->observe(8 * gib, 60);
  EXPECT_NEAR(interval(60), 0.06, 0.005);
  scheduler.find(2)->observe(9 * gib, 61);
  EXPECT_DOUBLE_EQ(interval(61), 0.025);
}

TEST(Scheduler, IsCautiousUntilASiblingHasFinished) {
  Scheduler scheduler{8 * gib, 5};
  for (std::uint64_t id = 1; id <= 7; ++id) scheduler.jobs.push_back({id, {.memory = 4 * gib}});
  scheduler.decide(0);
  EXPECT_EQ(running_ids(scheduler), "12");
  scheduler.find(1)->observe(gib, 1);
  scheduler.finish(1);
  scheduler.decide(1);
  EXPECT_EQ(running_ids(scheduler), "23456");
}

TEST(Scheduler, StopsTheYoungestAndExpectsMoreOfItAfterwards) {
  Scheduler scheduler{10 * gib, 4, {known_job(1, gib)}};
  scheduler.decide(0);
  scheduler.jobs.push_back(known_job(2, gib));
  scheduler.decide(1);
  scheduler.find(1)->observe(8 * gib, 100);
  scheduler.find(2)->observe(4 * gib, 100);
  scheduler.jobs.push_back(known_job(3, mib));
  scheduler.decide(100);
  EXPECT_EQ(scheduler.find(2)->state, Job::State::stopping);
  EXPECT_EQ(running_ids(scheduler), "1");

  scheduler.find(2)->requeue();
  EXPECT_EQ(scheduler.reservation(*scheduler.find(2)), 6 * gib);
  scheduler.decide(101);
  EXPECT_EQ(running_ids(scheduler), "13");
  scheduler.remove(1);
  scheduler.decide(102);
  EXPECT_EQ(running_ids(scheduler), "23");
}

TEST(Scheduler, OneBeyondTheBudgetRunsAlone) {
  Scheduler scheduler{gib, 4, {known_job(1, 3 * gib, 2), known_job(2, mib)}};
  scheduler.decide(0);
  scheduler.find(1)->observe(3 * gib, 1);
  scheduler.decide(1);
  EXPECT_EQ(running_ids(scheduler), "1");
}

TEST(Scheduler, GivesThreadsOnlyWhatSlotsAndMemorySpare) {
  Scheduler scheduler{3500 * mib, 16, {known_job(1, gib)}};
  scheduler.jobs[0].demand.threads = 8;
  scheduler.decide(1);
  EXPECT_EQ(scheduler.jobs[0].threads, 3U);
}

// As in `./dev bench scheduler`, every fourth job may be a large one.
TEST(Scheduler, RandomLoadsStayInBudgetAndNearTheBestTime) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    std::mt19937 random(seed);
    std::vector<SimulatedJob> jobs(64);
    for (std::size_t id = 0; id < jobs.size(); ++id)
      jobs[id] = {(12 + random() % (id % 4 == 0 ? 440 : 90)) * mib,
                  2 + static_cast<double>(random() % 30) / 10};
    Simulation simulation(jobs);
    for (const double allowed : {1.6, 1.15}) {
      const Simulation::Outcome outcome = simulation.run();
      EXPECT_LE(outcome.times_bound, allowed) << seed;
      EXPECT_LE(outcome.times_budget, 1.0) << seed;
      EXPECT_LE(outcome.most_running, Simulation::slots) << seed;
    }
  }
}

}  // namespace
}  // namespace gpuwheel::engine
