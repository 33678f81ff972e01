#include "pipeline/workers.h"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "base/units.h"

namespace gpuwheel::pipeline {

unsigned worker_count(unsigned jobs, std::uint64_t budget) {
  // Each cell has a live line, and more cells only take the same cores from each other.
  constexpr unsigned most_workers = 8;
  // A cell's own Python with torch, and room for one of its compiles.
  constexpr std::uint64_t memory_per_worker = 2 * gib;
  // One more than the cores, so that a cell which waits for a download leaves no core idle.
  const unsigned wanted = jobs == 1 ? 1 : std::min(jobs + 1, most_workers);
  return static_cast<unsigned>(std::clamp<std::uint64_t>(budget / memory_per_worker, 1, wanted));
}

void run_stages(CellQueue queue, unsigned workers, const std::function<StageOutcome(const Turn&)>& stage) {
  std::mutex mutex;
  std::condition_variable changed;
  std::exception_ptr failure;
  const auto work = [&] {
    std::unique_lock lock(mutex);
    while (!failure && !queue.is_empty()) {
      const std::optional<Turn> turn = queue.take();
      if (!turn) {
        changed.wait(lock);
        continue;
      }
      lock.unlock();
      try {
        const StageOutcome outcome = stage(*turn);
        lock.lock();
        queue.complete(*turn, outcome);
      } catch (...) {
        if (!lock.owns_lock()) lock.lock();
        if (!failure) failure = std::current_exception();
      }
      changed.notify_all();
    }
  };
  {
    std::vector<std::jthread> threads;
    for (unsigned started = 1; started < workers; ++started) threads.emplace_back(work);
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace gpuwheel::pipeline
