#include "engine/scheduler.h"

#include <algorithm>
#include <limits>

namespace gpuwheel::engine {
namespace {

// Seconds from seeing a rise to having the memory back, with room for a busy machine.
constexpr double reaction_time = 0.2;
// Spare slots go to threads only once the build has had these seconds to ask for the slots.
constexpr double thread_patience = 0.5;
// A rise of less than this share of the peak is noise.
constexpr double notable_rise = 1.0 / 32;
// A job may need this much more than a sibling did, and a stopped job this much more than it had reached.
constexpr double sibling_margin = 1.125;
constexpr double stopped_margin = 1.5;
// A job may need this much more memory and time than it did last time.
constexpr double remembered_margin = 1 + 1.0 / 64;
constexpr double duration_margin = 1.03;
constexpr std::size_t remembered_siblings = 32;

// A measurement costs a millisecond or so, which at the quickest pace is 2% of a compile.
constexpr Seconds quickest_sampling(0.025);
constexpr Seconds slowest_sampling(0.25);
// A young job may be a short one whose peak is brief, so a job is measured this often within its age.
constexpr double samples_per_lifetime = 40;

std::uint64_t scaled(std::uint64_t bytes, double factor) {
  return static_cast<std::uint64_t>(static_cast<double>(bytes) * factor);
}

bool is_active(const Job& job) {
  return job.state != Job::State::waiting;
}

std::uint64_t plateau(const Job& job) {
  return scaled(job.demand.memory * job.threads, remembered_margin);
}

// The job's memory after the reaction time. A job is trusted to level off at its remembered peak, until it
// passes that peak.
std::uint64_t projected(const Job& job) {
  const std::uint64_t soon = job.usage.now + static_cast<std::uint64_t>(job.usage.growth * reaction_time);
  return job.demand.known && job.usage.now <= plateau(job) ? std::min(soon, plateau(job)) : soon;
}

// Whether the job has kept its peak for clearly longer than any sibling paused before it rose again.
bool has_levelled_off(const Job& job, const Family& family) {
  return job.usage.peak > 0 &&
         job.usage.measured_at - job.usage.stepped_at > 2 * family.longest_pause + reaction_time;
}

// The mean of the peaks above `reached`, which are the ones that a job at `reached` can still share.
std::uint64_t mean_above(const std::vector<std::uint64_t>& peaks, std::uint64_t reached) {
  std::uint64_t sum = 0;
  std::uint64_t count = 0;
  for (const std::uint64_t peak : peaks) {
    sum += peak > reached ? peak : 0;
    count += peak > reached ? 1 : 0;
  }
  return count == 0 ? reached : sum / count;
}

// The memory that the admitted jobs will hold. It rises between the ends of jobs, so a new job fits if it
// fits just before each end.
class Forecast {
 public:
  explicit Forecast(double now) : now_(now) {}

  void add(const Job& job, std::uint64_t reservation) {
    // A job that is overdue, or has outgrown its remembered peak, is not behaving as remembered.
    const double end = job.started + job.demand.duration * duration_margin;
    const bool as_remembered = job.demand.known && end > now_ && job.usage.peak <= plateau(job);
    loads_.push_back({job.started, as_remembered ? end : never, reservation,
                      as_remembered && job.threads == 1 ? job.demand.steepness : 0});
  }

  // Whether a job that starts now, and grows to `need`, stays within `budget`.
  bool has_room(std::uint64_t need, double steepness, std::uint64_t budget) const {
    const Load added{now_, never, need, steepness};
    return std::ranges::all_of(loads_, [&](const Load& ending) {
      std::uint64_t total = added.at(ending.end);
      for (const Load& load : loads_) total += load.at(ending.end);
      return total <= budget;
    });
  }

 private:
  static constexpr double never = std::numeric_limits<double>::infinity();

  struct Load {
    double start = 0;
    double end = 0;
    std::uint64_t peak = 0;
    double steepness = 0;  // 0: at the peak from the start

    std::uint64_t at(double time) const {
      const double grown = steepness * (time - start + reaction_time);
      if (time > end) return 0;
      return steepness > 0 && grown < static_cast<double>(peak) ? static_cast<std::uint64_t>(grown) : peak;
    }
  };

  double now_;
  std::vector<Load> loads_;
};

}  // namespace

void Job::observe(std::uint64_t memory, double time) {
  const double elapsed = time - std::max(usage.measured_at, started);
  const double rise = memory > usage.now ? static_cast<double>(memory - usage.now) : 0;
  // An average over about the reaction time, because memory grows in steps.
  if (elapsed > 0) usage.growth = (usage.growth * reaction_time + rise) / (reaction_time + elapsed);
  usage.steepness = std::max(usage.steepness, static_cast<double>(memory) / (time - started + reaction_time));
  if (memory > scaled(usage.step, 1 + notable_rise)) {
    if (usage.step > 0)
      usage.longest_pause = std::max(usage.longest_pause, usage.measured_at - usage.stepped_at);
    usage.step = memory;
    usage.stepped_at = time;
  }
  usage.now = memory;
  usage.peak = std::max(usage.peak, memory);
  usage.measured_at = time;
}

void Job::requeue() {
  if (const std::uint64_t reached = usage.peak / threads; reached > demand.memory || !demand.known) {
    // The first guess says less than what the job has shown.
    const std::uint64_t earlier = demand.known || stops > 0 ? demand.memory : 0;
    demand.memory = std::max(earlier, scaled(reached, stopped_margin));
    demand.known = false;
  }
  ++stops;
  state = State::waiting;
  demand.threads = threads = 1;
  usage = {};
}

Job* Scheduler::find(std::uint64_t id) {
  const auto job = std::ranges::find(jobs, id, &Job::id);
  return job == jobs.end() ? nullptr : &*job;
}

std::uint64_t Scheduler::reservation(const Job& job) const {
  if (job.demand.known) return std::max(plateau(job), job.usage.peak);
  const auto siblings = families.find(job.demand.family);
  std::uint64_t need = job.stops > 0 ? job.demand.memory : 0;
  if (siblings == families.end()) {
    need = std::max(need, job.stops > 0 ? budget / 2 : std::min(job.demand.memory, budget / 2));
  } else if (const Family& family = siblings->second; has_levelled_off(job, family)) {
    need = scaled(job.usage.peak / job.threads, 1 + notable_rise);
  } else {
    need = std::max(need, scaled(mean_above(family.peaks, job.usage.peak / job.threads), sibling_margin));
  }
  return std::max(need * job.threads, job.usage.peak);
}

Seconds Scheduler::sampling_interval(const Job& job, double now) const {
  // No compiler was seen to grow faster than this, in bytes a second.
  const auto fastest_growth = static_cast<double>(std::max(budget / 4, gib));
  auto room = static_cast<double>(budget);
  double threads = 0;
  for (const Job& other : jobs) {
    if (!is_active(other)) continue;
    room -= static_cast<double>(projected(other));
    threads += other.threads;
  }
  const double half_of_room_lasts = room / 2 / (std::max(threads, 1.0) * fastest_growth);
  const Seconds safe(std::min(half_of_room_lasts, (now - job.started) / samples_per_lifetime));
  return std::clamp(safe, quickest_sampling, slowest_sampling);
}

void Scheduler::finish(std::uint64_t id) {
  if (const Job* job = find(id); job != nullptr && job->usage.peak > 0) {
    Family& family = families[job->demand.family];
    if (family.peaks.size() >= remembered_siblings) family.peaks.erase(family.peaks.begin());
    family.peaks.push_back(job->usage.peak / job->threads);
    family.longest_pause = std::max(family.longest_pause, job->usage.longest_pause);
  }
  remove(id);
}

void Scheduler::remove(std::uint64_t id) {
  std::erase_if(jobs, [id](const Job& job) { return job.id == id; });
}

void Scheduler::decide(double now) {
  sort_jobs();
  if (!relieve_pressure()) admit(now);
}

// The longest job goes first, so that no long job is left to run alone at the end. A job of unknown duration
// may be the longest.
void Scheduler::sort_jobs() {
  std::map<std::uint64_t, std::uint32_t> first_group;
  for (const Job& job : jobs) {
    std::uint32_t& first = first_group.try_emplace(job.demand.run, job.demand.group).first->second;
    first = std::min(first, job.demand.group);
  }
  std::ranges::sort(jobs, {}, [&](const Job& job) {
    const Demand& demand = job.demand;
    return std::tuple(!job.alone, demand.group - first_group.at(demand.run), demand.duration > 0,
                      -demand.duration, job.arrived, job.id);
  });
}

// Returns whether memory is still to be given back.
bool Scheduler::relieve_pressure() {
  std::vector<Job*> running;
  std::uint64_t total = 0;
  for (Job& job : jobs)
    if (job.state == Job::State::running) {
      running.push_back(&job);
      total += projected(job);
    }
  std::ranges::sort(running, {}, [](const Job* job) { return std::pair(job->started, job->id); });
  for (; total > budget && running.size() > 1; running.pop_back()) {
    running.back()->state = Job::State::stopping;
    total -= projected(*running.back());
  }
  if (running.size() == 1 && running[0]->threads > 1 && running[0]->usage.now > budget)
    running[0]->state = Job::State::stopping;
  return std::ranges::any_of(jobs, [](const Job& job) { return job.state == Job::State::stopping; });
}

void Scheduler::admit(double now) {
  Forecast forecast(now);
  std::uint64_t reserved = 0;
  std::uint32_t busy = 0;
  std::uint32_t waiting = 0;
  for (const Job& job : jobs) {
    waiting += is_active(job) ? 0 : 1;
    if (!is_active(job)) continue;
    if (job.alone) return;
    const std::uint64_t held = std::max(reservation(job), projected(job));
    forecast.add(job, held);
    reserved += held;
    busy += job.threads;
  }
  for (Job& job : jobs) {
    if (is_active(job)) continue;
    const std::uint64_t need = std::max<std::uint64_t>(reservation(job), 1);
    const bool solitary = job.alone || need > budget;
    // No job may pass one that needs the whole machine, or that one would wait to the end.
    if (busy >= slots || (solitary && busy > 0)) return;
    if (!forecast.has_room(need, job.demand.known ? job.demand.steepness : 0, budget)) continue;
    if (job.demand.threads > 1 && !solitary && slots - busy >= 2 * waiting) {
      if (now < job.arrived + thread_patience) return;
      const std::uint64_t fitting = (budget - std::min(reserved, budget)) / need;
      const std::uint64_t share = std::min<std::uint64_t>(slots - busy, fitting) / waiting;
      job.threads = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(share, 1, job.demand.threads));
    }
    job.state = Job::State::running;
    job.started = now;
    if (solitary) return;
    forecast.add(job, need * job.threads);
    reserved += need * job.threads;
    busy += job.threads;
    --waiting;
  }
}

}  // namespace gpuwheel::engine
