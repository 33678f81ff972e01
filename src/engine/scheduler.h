// Decides which jobs run under a memory budget, and which must make way.
//
// The scheduler is pure: it has no clock, process or file, so tests drive it with a simulated clock. Its
// owner adds jobs, passes on their measured memory, calls decide(), and acts on each job's new state.
//
// After decide():
//  - The running jobs' threads fit the slots. Each job was admitted because the forecast of the memory in use
//    stayed within the budget with it. A job that needs more than the whole budget runs by itself.
//  - If the running jobs are about to outgrow the budget, the youngest are `stopping`, since they lose least.
//    The oldest job is stopped only to give up threads, so some job always finishes.
//  - While any job is `stopping`, no job starts.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/units.h"

namespace gpuwheel::engine {

// What is known of a job before it runs.
struct Demand {
  std::uint64_t family = 0;  // jobs of one family tend to need alike
  std::uint64_t memory = 0;  // the peak of one thread: remembered if `known`, else a cautious guess
  double duration = 0;       // remembered seconds; 0 when unknown
  bool known = false;
  double steepness = 0;       // remembered; see Usage
  std::uint32_t threads = 1;  // the most that the job can use
  std::uint64_t run = 0;      // among the jobs of one run, those of the lowest `group` go first
  std::uint32_t group = 0;
};

// What has been measured of a job since it last started. Times are seconds on the scheduler's one clock.
struct Usage {
  std::uint64_t now = 0;
  std::uint64_t peak = 0;
  double growth = 0;     // lately, in bytes a second
  double steepness = 0;  // the job has never held more bytes than this for each second of its age
  double measured_at = 0;
  std::uint64_t step = 0;  // the peak at its last notable rise
  double stepped_at = 0;
  double longest_pause = 0;  // between two notable rises
};

struct Job {
  enum class State {
    waiting,
    running,
    stopping,  // holds its memory until its owner has ended the process and called requeue()
  };

  std::uint64_t id = 0;
  Demand demand{};
  double arrived = 0;
  bool alone = false;       // must have the machine to itself
  std::uint32_t stops = 0;  // how often it had to make way
  Usage usage{};

  // The scheduler sets these three.
  State state = State::waiting;
  std::uint32_t threads = 1;
  double started = 0;

  void observe(std::uint64_t memory, double time);
  // Makes a stopped job wait again, with a demand that is raised to what the job had reached.
  void requeue();
};

// What the latest finished jobs of one family needed.
struct Family {
  std::vector<std::uint64_t> peaks;  // of one thread, oldest first
  double longest_pause = 0;          // after which a member's memory rose again
};

struct Scheduler {
  std::uint64_t budget = 0;
  std::uint32_t slots = 1;
  std::vector<Job> jobs{};
  std::map<std::uint64_t, Family> families{};

  Job* find(std::uint64_t id);
  // Stops and starts jobs as their present state calls for, and sorts `jobs` into the order of admission.
  void decide(double now);
  // Removes a job that ran to its end, and learns from its usage.
  void finish(std::uint64_t id);
  // Removes a job whose usage says nothing, such as one that was killed.
  void remove(std::uint64_t id);
  // The memory that is set aside for `job`.
  std::uint64_t reservation(const Job& job) const;
  // How long a running `job` may go unmeasured.
  Seconds sampling_interval(const Job& job, double now) const;

 private:
  void sort_jobs();
  bool relieve_pressure();
  void admit(double now);
};

}  // namespace gpuwheel::engine
