#include "engine/client.h"

#include "base/error.h"
#include "engine/messages.h"

namespace gpuwheel::engine {
namespace {

constexpr std::chrono::milliseconds check_interval(100);
constexpr Seconds sampling_without_coordinator(0.25);
// Another process may be replacing the address file at the same moment, which Windows can refuse.
constexpr int most_failures_to_host = 5;

}  // namespace

Client::Client(Path folder, Limits limits, std::function<void()> check)
    : folder_(std::move(folder)), check_(std::move(check)), claim_{.limits = limits} {}

Client::~Client() {
  if (!link_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    claim_.job.reset();
    // After an exception the action is undone, so the key passes to another client as the connection ends.
    if (std::uncaught_exceptions() == 0) claim_.key.clear();
    send_claim();
    if (channel_ != nullptr) channel_->close();
  }
  link_.join();
  // The file goes first, so that the next coordinator does not wait for this client.
  file_.reset();
}

void Client::keep_link() {
  try {
    file_.emplace(folder_);
    for (Path unresponsive;;) {
      Channel channel(connect(unresponsive));
      const bool was_answering = converse(channel);
      unresponsive = was_answering ? Path() : address_;
      const std::scoped_lock lock(mutex_);
      if (closing_) return;
    }
  } catch (const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    const std::scoped_lock lock(mutex_);
    channel_ = nullptr;
    problem_ = ours != nullptr ? ours->message() : error.what();
    send_claim();
    changed_.notify_all();
  }
}

LocalSocket Client::connect(const Path& unresponsive) {
  for (int failures = 0;;) {
    address_ = coordinator_address(folder_);
    if (!address_.empty() && address_ != unresponsive)
      if (std::optional<LocalSocket> socket = LocalSocket::connect(address_)) return std::move(*socket);
    if (coordinator_address(folder_) != address_) continue;  // another client was quicker
    try {
      if (host_ && host_->address() == address_ && address_ != unresponsive)
        throw Error(fmt::format("cannot connect to {}", address_));
      host_.emplace(folder_);
    } catch (const Error&) {
      if (++failures == most_failures_to_host) throw;
    }
  }
}

// Returns once the channel is closed (true), or the coordinator has long given no answer (false).
bool Client::converse(Channel& channel) {
  std::unique_lock lock(mutex_);
  if (closing_) return true;
  channel_ = &channel;
  claim_.client = file_->id();
  int missed = 0;
  for (bool is_due = true; !channel.is_closed() && missed < missed_heartbeats;) {
    if (is_due) send_claim();
    lock.unlock();
    const std::optional<Value> message = channel.receive(heartbeat);
    lock.lock();
    is_due = !message;
    missed = message ? 0 : missed + 1;
    if (message) take(grant_from(*message));
  }
  channel_ = nullptr;
  return channel.is_closed();
}

// A grant may be about an earlier key or job.
void Client::take(const Grant& grant) {
  is_answered_ = true;
  if (grant.key == claim_.key) claim_.key_state = grant.key_state;
  if (claim_.job && claim_.job->id == grant.job) {
    claim_.job->state = grant.state;
    claim_.job->threads = grant.threads;
    claim_.job->started = grant.started;
    claim_.default_budget = grant.default_budget;
    claim_.family = grant.family;
    sampling_interval_ = grant.sampling_interval;
    budget_ = grant.budget > 0 ? grant.budget : budget_;
  }
  changed_.notify_all();
}

// Needs the mutex. Between two coordinators the claim waits for the next.
void Client::send_claim() {
  if (!link_.joinable()) link_ = std::thread([this] { keep_link(); });
  is_answered_ = false;
  if (channel_ != nullptr) channel_->send(to_message(claim_));
  if (problem_.empty()) return;
  take({.key = claim_.key,
        .key_state = KeyState::held,
        .job = claim_.job ? claim_.job->id : 0,
        .state = Job::State::running,
        .started = claim_.job ? claim_.job->arrived : 0,
        .sampling_interval = sampling_without_coordinator,
        .budget = claim_.limits.memory > 0 ? claim_.limits.memory : UINT64_MAX});
}

void Client::wait_until(std::unique_lock<std::mutex>& lock, const std::function<bool()>& is_done) {
  while (!changed_.wait_for(lock, check_interval, is_done)) check_();
}

void Client::set_aside(std::uint64_t memory) {
  const std::scoped_lock lock(mutex_);
  claim_.set_aside = memory;
  send_claim();
}

bool Client::wait_for_key(const std::string& key) {
  std::unique_lock lock(mutex_);
  claim_.key = key;
  claim_.key_state = KeyState::waiting;
  send_claim();
  wait_until(lock, [this] { return claim_.key_state != KeyState::waiting; });
  return claim_.key_state == KeyState::held;
}

void Client::add_job(const Demand& demand) {
  finish_job();
  const std::scoped_lock lock(mutex_);
  claim_.job = Job{.id = random_id(), .demand = demand, .arrived = machine_clock()};
  claim_.default_budget = 0;
  claim_.family = {};
  send_claim();
}

void Client::finish_job() {
  const std::scoped_lock lock(mutex_);
  if (!claim_.job) return;
  claim_.job.reset();
  send_claim();
}

Job Client::wait_for_turn() {
  std::unique_lock lock(mutex_);
  Job& job = *claim_.job;
  for (;;) {
    wait_until(lock, [&] { return job.state != Job::State::waiting; });
    if (job.state == Job::State::running) return job;
    // A job that is stopped before its process began has lost nothing, and has shown nothing.
    job = {random_id(), job.demand, job.arrived, job.alone, job.stops};
    send_claim();
  }
}

bool Client::report(std::uint64_t memory) {
  check_();
  const std::scoped_lock lock(mutex_);
  claim_.job->observe(memory, machine_clock());
  // Reports to a suspended coordinator would fill the socket, and block this process.
  if (is_answered_) send_claim();
  return claim_.job->state == Job::State::running;
}

void Client::requeue(bool alone) {
  const std::scoped_lock lock(mutex_);
  Job& job = *claim_.job;
  job.requeue();
  job.id = random_id();
  job.alone = job.alone || alone;
  send_claim();
}

Usage Client::usage() const {
  const std::scoped_lock lock(mutex_);
  return claim_.job->usage;
}

Seconds Client::sampling_interval() const {
  const std::scoped_lock lock(mutex_);
  return sampling_interval_;
}

std::uint64_t Client::budget() const {
  const std::scoped_lock lock(mutex_);
  return budget_;
}

std::string Client::problem() const {
  const std::scoped_lock lock(mutex_);
  return problem_;
}

}  // namespace gpuwheel::engine
