#include "engine/coordinator.h"

#include <algorithm>
#include <set>

namespace gpuwheel::engine {

Grants Coordinator::update(Claim claim, double now) {
  const std::uint64_t id = claim.client;
  ClientState& client = clients_[id];
  update_key(client, claim);
  update_job(client.claim, claim);
  client.claim = std::move(claim);
  return decide(id, now);
}

Grants Coordinator::drop(std::uint64_t client, double now) {
  if (const auto gone = clients_.extract(client); gone && gone.mapped().claim.job)
    scheduler_.remove(gone.mapped().claim.job->id);
  return decide(std::nullopt, now);
}

Grants Coordinator::tick(double now) {
  return decide(std::nullopt, now);
}

void Coordinator::update_key(ClientState& client, const Claim& claim) {
  if (claim.key == client.claim.key) return;
  if (client.key_state == KeyState::held)
    for (auto& [id, other] : clients_)
      if (other.claim.key == client.claim.key && other.key_state == KeyState::waiting)
        other.key_state = KeyState::released;
  client.key_state = claim.key.empty() ? KeyState::waiting : claim.key_state;
}

void Coordinator::update_job(const Claim& before, Claim& claim) {
  if (before.job && !claim.job) scheduler_.finish(before.job->id);
  if (before.job && claim.job && before.job->id != claim.job->id) scheduler_.remove(before.job->id);
  if (!claim.job) return;
  if (Job* known = scheduler_.find(claim.job->id)) {
    known->usage = claim.job->usage;
    return;
  }
  // A budget that was measured while jobs ran would count their memory twice.
  if (scheduler_.jobs.empty()) default_budget_ = 0;
  default_budget_ = std::max(default_budget_, claim.default_budget);
  if (!claim.family.peaks.empty()) scheduler_.families.try_emplace(claim.job->demand.family, claim.family);
  scheduler_.jobs.push_back(*claim.job);
}

void Coordinator::hand_out_keys() {
  std::set<std::string_view> held;
  for (const auto& [id, client] : clients_)
    if (client.key_state == KeyState::held) held.insert(client.claim.key);
  for (auto& [id, client] : clients_)
    if (!client.claim.key.empty() && client.key_state == KeyState::waiting &&
        held.insert(client.claim.key).second)
      client.key_state = KeyState::held;
}

// The strictest limits among the clients that have a job hold for all.
void Coordinator::apply_limits() {
  if (default_budget_ == 0) default_budget_ = machine_.default_budget();
  std::uint64_t budget = UINT64_MAX;
  std::uint64_t set_aside = 0;
  scheduler_.slots = UINT32_MAX;
  for (const auto& [id, client] : clients_) {
    set_aside += client.claim.set_aside;
    if (!client.claim.job) continue;
    const Limits& limits = client.claim.limits;
    budget = std::min(budget, limits.memory > 0 ? limits.memory : default_budget_);
    scheduler_.slots = std::min(scheduler_.slots, limits.jobs > 0 ? limits.jobs : machine_.processors);
  }
  scheduler_.budget = budget - std::min(set_aside, budget / 2);
}

Grants Coordinator::decide(std::optional<std::uint64_t> asking, double now) {
  if (!paused_) hand_out_keys();
  if (!paused_ && !scheduler_.jobs.empty()) {
    apply_limits();
    scheduler_.decide(now);
  }
  Grants grants;
  for (auto& [id, client] : clients_) {
    Claim& told = client.claim;
    const Job* job = told.job ? scheduler_.find(told.job->id) : nullptr;
    const bool has_news =
        told.key_state != client.key_state || (job != nullptr && job->state != told.job->state);
    if (!has_news && id != asking) continue;
    told.key_state = client.key_state;
    Grant& grant = grants.emplace_back(Grant{id, told.key, told.key_state});
    if (job == nullptr) continue;
    grant.job = job->id;
    grant.state = told.job->state = job->state;
    grant.threads = job->threads;
    grant.started = job->started;
    grant.sampling_interval = scheduler_.sampling_interval(*job, now);
    grant.budget = scheduler_.budget;
    grant.default_budget = default_budget_;
    if (const auto family = scheduler_.families.find(job->demand.family); family != scheduler_.families.end())
      grant.family = family->second;
  }
  return grants;
}

}  // namespace gpuwheel::engine
