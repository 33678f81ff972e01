// The engine runs keyed actions: it finds their results in a store, and runs the rest within the memory of
// the machine. It knows nothing of compilers, Python or wheels. The process that wants an action done runs
// the action itself, and asks the coordinator only when it may.
//
//   key.h, store.h, history.h      name an action, and keep its result and its cost
//   scheduler.h                    which jobs run, and which make way
//   coordinator.h                  the scheduler and the keys in flight, for many clients
//   client.h, coordinator_host.h   a process's link to the coordinator, and how one process comes to be it
//   supervise.h                    runs a command as a job
//   run_link.h, shared_store.h     what an action tells its run, and the store that machines share
//
// Invariants:
//  - At most one client holds a key, so equal actions do not run side by side.
//  - The jobs of all clients share one budget and one number of slots; scheduler.h has the rules.
//  - A missing, damaged or pruned file in the store is a miss, and never a wrong result.
//  - The death of any process costs only that process's own action.
//
// There is one coordinator for each machine and gpuwheel home, and no daemon: the first process that needs a
// coordinator runs it on a thread. That process may end or be killed at any moment, which shapes the
// protocol:
//
//  - A client never sends a change. It sends its whole Claim, and gets a whole Grant. So the next coordinator
//    learns everything from the claims, and running jobs go on undisturbed.
//  - A claim lasts as long as its connection. A killed client frees its memory and its key at once.
//  - A new coordinator grants nothing until the clients of the last one have come back; see pause().
//
// The Coordinator class is pure, like the scheduler: claims and times go in, and grants come out.
#pragma once

#include <functional>
#include <optional>

#include "base/text.h"
#include "engine/scheduler.h"

namespace gpuwheel::engine {

struct Limits {
  std::uint64_t memory = 0;  // 0: the default budget
  std::uint32_t jobs = 0;    // 0: one for each processor
};

enum class KeyState {
  waiting,
  held,      // this client is to run the action
  released,  // the client that held the key has finished, so the store may have the result now
};

// What a client wants, and what it has been granted so far.
struct Claim {
  std::uint64_t client = 0;
  Limits limits{};
  std::uint64_t set_aside = 0;  // memory that the client needs outside jobs
  std::string key{};            // of the action that the client would run; empty for none
  KeyState key_state = KeyState::waiting;
  std::optional<Job> job{};  // each try has a new id; a claim that drops its job says that the job finished
  // What the last coordinator had found out, for the next.
  std::uint64_t default_budget = 0;
  Family family{};
};

struct Grant {
  std::uint64_t client = 0;
  std::string key{};
  KeyState key_state = KeyState::waiting;
  std::uint64_t job = 0;  // the id of the job that the next four members are about; 0 for none
  Job::State state = Job::State::waiting;
  std::uint32_t threads = 1;
  double started = 0;
  Seconds sampling_interval{};
  std::uint64_t budget = 0;
  std::uint64_t default_budget = 0;
  Family family{};
};

using Grants = std::vector<Grant>;

struct Machine {
  std::uint32_t processors = 1;
  // Asked only while no job runs, since running jobs lower the answer.
  std::function<std::uint64_t()> default_budget;
};

// Each call returns a grant for every client whose key or job has changed its state.
class Coordinator {
 public:
  explicit Coordinator(Machine machine) : machine_(std::move(machine)) {}

  // Always answers `claim` too.
  Grants update(Claim claim, double now);
  // For a client that has gone. The key that it held passes to a client that waits for the key.
  Grants drop(std::uint64_t client, double now);
  // For the decisions that time alone brings.
  Grants tick(double now);
  // While paused, the coordinator takes claims in, and neither starts a job nor hands out a key.
  void pause(bool paused) { paused_ = paused; }

 private:
  struct ClientState {
    Claim claim;  // `key_state`, and the `state` of `job`, are those that the client was last told
    KeyState key_state = KeyState::waiting;
  };

  void update_key(ClientState& client, const Claim& claim);
  void update_job(const Claim& before, Claim& claim);
  void hand_out_keys();
  void apply_limits();
  Grants decide(std::optional<std::uint64_t> asking, double now);

  Machine machine_;
  Scheduler scheduler_;
  std::map<std::uint64_t, ClientState> clients_;
  std::uint64_t default_budget_ = 0;
  bool paused_ = false;
};

}  // namespace gpuwheel::engine
