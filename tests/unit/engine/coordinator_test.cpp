#include "engine/coordinator.h"

#include <gtest/gtest.h>

#include <random>
#include <ranges>

#include "engine/messages.h"

namespace gpuwheel::engine {
namespace {

// Clients that keep their claims as engine::Client does. Each message passes through its JSON form.
class FakeClients {
 public:
  void ask_for_key(std::uint64_t client, const std::string& key) {
    claims_[client].key = key;
    claims_[client].key_state = KeyState::waiting;
    send(client);
  }

  void add_job(std::uint64_t client, std::uint64_t peak, Limits limits = {}) {
    claims_[client].limits = limits;
    claims_[client].job = Job{++last_job_, {.memory = peak, .known = true}, now_};
    send(client);
  }

  void set_aside(std::uint64_t client, std::uint64_t memory) {
    claims_[client].set_aside = memory;
    send(client);
  }

  void finish(std::uint64_t client) {
    claims_[client] = {};
    send(client);
    kill(client);
  }

  void kill(std::uint64_t client) {
    claims_.erase(client);
    take(coordinator_.drop(client, now_));
  }

  void replace_coordinator() {
    coordinator_ = new_coordinator();
    coordinator_.pause(true);
    for (const auto& [client, claim] : std::views::reverse(claims_)) send(client);
    coordinator_.pause(false);
    take(coordinator_.tick(now_));
  }

  const std::map<std::uint64_t, Claim>& claims() const { return claims_; }
  KeyState key_state(std::uint64_t client) const { return claims_.at(client).key_state; }
  static bool is_running(const Claim& claim) { return claim.job && claim.job->state == Job::State::running; }

  std::string running() const {
    std::string ids;
    for (const auto& [client, claim] : claims_)
      if (is_running(claim)) ids += std::to_string(client);
    return ids;
  }

  static constexpr std::uint32_t processors = 3;
  static constexpr std::uint64_t budget = 10 * gib;

 private:
  static Coordinator new_coordinator() {
    return Coordinator({processors, [] { return budget; }});
  }

  void send(std::uint64_t client) {
    claims_[client].client = client;
    take(coordinator_.update(claim_from(to_message(claims_[client])), ++now_));
  }

  void take(const Grants& grants) {
    for (const Grant& sent : grants) {
      const Grant grant = grant_from(to_message(sent));
      Claim& claim = claims_.at(grant.client);
      claim.key_state = grant.key_state;
      if (claim.job) claim.job->state = grant.state;
    }
  }

  Coordinator coordinator_ = new_coordinator();
  std::map<std::uint64_t, Claim> claims_;
  std::uint64_t last_job_ = 0;
  double now_ = 0;
};

TEST(Coordinator, ThoseWhoWaitForAKeyAreReleasedWhenItsHolderFinishes) {
  FakeClients clients;
  for (const std::uint64_t client : {1, 2, 3}) clients.ask_for_key(client, "k");
  clients.ask_for_key(4, "other");
  EXPECT_EQ(clients.key_state(1), KeyState::held);
  EXPECT_EQ(clients.key_state(2), KeyState::waiting);
  EXPECT_EQ(clients.key_state(4), KeyState::held);
  clients.finish(1);
  EXPECT_EQ(clients.key_state(2), KeyState::released);
  EXPECT_EQ(clients.key_state(3), KeyState::released);
}

TEST(Coordinator, AKilledClientsKeyAndMemoryPassToOneOther) {
  FakeClients clients;
  for (const std::uint64_t client : {1, 2, 3}) clients.ask_for_key(client, "k");
  for (const std::uint64_t client : {1, 4}) clients.add_job(client, 6 * gib);
  EXPECT_EQ(clients.running(), "1");
  clients.kill(1);
  EXPECT_EQ(clients.key_state(2), KeyState::held);
  EXPECT_EQ(clients.key_state(3), KeyState::waiting);
  EXPECT_EQ(clients.running(), "4");
}

TEST(Coordinator, TheStrictestLimitsHoldWhileTheirClientHasAJob) {
  FakeClients clients;
  clients.add_job(1, gib, {.memory = 3 * gib});
  clients.add_job(2, 3 * gib, {.memory = 64 * gib});
  EXPECT_EQ(clients.running(), "1");
  clients.finish(1);
  clients.add_job(3, gib, {.jobs = 1});
  EXPECT_EQ(clients.running(), "2");
}

TEST(Coordinator, MemoryThatIsSetAsideGoesToNoJob) {
  FakeClients clients;
  clients.set_aside(9, 3 * gib);
  for (const std::uint64_t client : {1, 2}) clients.add_job(client, 4 * gib);
  EXPECT_EQ(clients.running(), "1");
  clients.kill(9);
  EXPECT_EQ(clients.running(), "12");
}

TEST(Coordinator, ANewOneLeavesKeysAndJobsWithTheirHolders) {
  FakeClients clients;
  for (const std::uint64_t client : {1, 2}) clients.ask_for_key(client, "k");
  for (const std::uint64_t client : {1, 3}) clients.add_job(client, 6 * gib);
  clients.replace_coordinator();
  EXPECT_EQ(clients.running(), "1");
  EXPECT_EQ(clients.key_state(2), KeyState::waiting);
  clients.finish(1);
  EXPECT_EQ(clients.running(), "3");
  EXPECT_EQ(clients.key_state(2), KeyState::released);
}

void expect_one_holder_for_each_wanted_key(const FakeClients& clients) {
  std::map<std::string, int> holders;
  for (const auto& [client, claim] : clients.claims())
    if (!claim.key.empty() && claim.key_state != KeyState::released)
      holders[claim.key] += claim.key_state == KeyState::held ? 1 : 0;
  for (const auto& [key, count] : holders) EXPECT_EQ(count, 1) << key;
}

void expect_progress_within_the_limits(const FakeClients& clients) {
  std::uint64_t memory = 0;
  std::uint32_t running = 0;
  bool has_jobs = false;
  for (const auto& [client, claim] : clients.claims()) {
    has_jobs = has_jobs || claim.job;
    if (!FakeClients::is_running(claim)) continue;
    memory += claim.job->demand.memory;
    ++running;
  }
  EXPECT_LE(memory, FakeClients::budget);
  EXPECT_LE(running, FakeClients::processors);
  EXPECT_EQ(running > 0, has_jobs);
}

TEST(Coordinator, RandomKillsNeverGrantTwiceAndNeverStall) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    FakeClients clients;
    for (int step = 0; step < 300; ++step) {
      const std::uint64_t client = 1 + random() % 9;
      const unsigned dice = random() % 10;
      if (!clients.claims().contains(client))
        clients.ask_for_key(client, std::to_string(random() % 5));
      else if (dice == 0)
        clients.kill(client);
      else if (dice == 1)
        clients.replace_coordinator();
      else if (const Claim& claim = clients.claims().at(client);
               claim.key_state == KeyState::held && !claim.job)
        clients.add_job(client, (1 + random() % 6) * gib);
      else if (claim.key_state == KeyState::released || FakeClients::is_running(claim))
        clients.finish(client);
      expect_one_holder_for_each_wanted_key(clients);
      expect_progress_within_the_limits(clients);
    }
  }
}

}  // namespace
}  // namespace gpuwheel::engine
