// Runs jobs through the scheduler on a simulated clock. Each job grows at a steady rate to its peak, and
// keeps that peak to its end, as the stand-ins of `./dev bench scheduler` do.
#pragma once

#include <algorithm>

#include "engine/scheduler.h"

namespace gpuwheel::engine {

struct SimulatedJob {
  std::uint64_t peak = 0;
  double duration = 0;
};

class Simulation {
 public:
  static constexpr std::uint64_t budget = gib;
  static constexpr std::uint32_t slots = 16;

  struct Outcome {
    double times_bound = 0;
    double times_budget = 0;  // the most memory in use
    std::uint32_t most_running = 0;
    int stops = 0;
  };

  explicit Simulation(std::vector<SimulatedJob> jobs) : jobs_(std::move(jobs)) {
    for (std::size_t id = 0; id < jobs_.size(); ++id) demands_.push_back({.memory = 4 * gib});
  }

  // The first run knows nothing of the jobs. A later run remembers what the last one measured.
  Outcome run() {
    Scheduler scheduler{budget, slots};
    Outcome outcome;
    std::size_t arrived = 0;
    double now = 0;
    while ((arrived < jobs_.size() || !scheduler.jobs.empty()) && now < longest_run) {
      if (arrived < jobs_.size()) {
        scheduler.jobs.push_back({arrived, demands_[arrived], now});
        ++arrived;
      }
      advance(scheduler, now, outcome);
      scheduler.decide(now);
      now += step;
    }
    outcome.times_bound = now / bound();
    return outcome;
  }

 private:
  static constexpr double step = 0.01;
  static constexpr double longest_run = 1000;
  static constexpr double growth = budget / 4.0;  // bytes a second
  static constexpr double time_to_start = 0.04;

  // The longest job, or the slots, or the budget, if each job held its peak from its start.
  double bound() const {
    double longest = 0;
    double time = 0;
    double area = 0;
    for (const SimulatedJob& job : jobs_) {
      longest = std::max(longest, job.duration);
      time += job.duration;
      area += job.duration * static_cast<double>(job.peak);
    }
    return std::max({longest, time / slots, area / budget});
  }

  void advance(Scheduler& scheduler, double now, Outcome& outcome) {
    std::uint64_t total = 0;
    std::uint32_t running = 0;
    std::vector<std::uint64_t> done;
    for (Job& job : scheduler.jobs) {
      if (job.state == Job::State::waiting) continue;
      const double age = std::max(now - job.started - time_to_start, 0.0);
      const std::uint64_t held = std::min(jobs_[job.id].peak, static_cast<std::uint64_t>(age * growth));
      total += held;
      ++running;
      if (age >= jobs_[job.id].duration) {
        demands_[job.id] = {.memory = job.usage.peak,
                            .duration = now - job.started,
                            .known = true,
                            .steepness = job.usage.steepness};
        done.push_back(job.id);
      } else if (now - job.usage.measured_at >= scheduler.sampling_interval(job, now).count()) {
        job.observe(held, now);
        // Like a launcher, a job learns of its stop only when it is measured.
        if (job.state != Job::State::stopping) continue;
        job.requeue();
        ++outcome.stops;
      }
    }
    for (const std::uint64_t id : done) scheduler.finish(id);
    outcome.times_budget = std::max(outcome.times_budget, static_cast<double>(total) / budget);
    outcome.most_running = std::max(outcome.most_running, running);
  }

  std::vector<SimulatedJob> jobs_;
  std::vector<Demand> demands_;
};

}  // namespace gpuwheel::engine
