#include "engine/coordinator_host.h"

#include <random>

#include "base/error.h"
#include "engine/messages.h"
#include "io/digest.h"
#include "io/text_file.h"
#include "platform/host_name.h"
#include "platform/memory.h"
#include "platform/system.h"

namespace gpuwheel::engine {
namespace {

constexpr int protocol_version = 1;
// A client that has not come back after these seconds is suspended, and must not hold up the others.
constexpr double longest_wait_for_clients = 5;
constexpr std::chrono::milliseconds awaiting_tick(10);
constexpr std::chrono::milliseconds working_tick(100);

Path client_file(const Path& folder, std::uint64_t id) {
  return folder / "clients" / std::to_string(id);
}

// Removes the file of a client that was killed.
bool client_is_alive(const Path& folder, std::uint64_t id) {
  try {
    File file(client_file(folder, id));
    if (!file.try_lock()) return true;
    remove_quietly(file.path());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the client has removed its file
  }
  return false;
}

}  // namespace

Path coordinator_folder(const Path& home) {
  const std::string machine = fmt::format("{} {} {}", host_name(), to_string(host_os()), protocol_version);
  return home / "coordinators" / sha256_hex(machine).substr(0, 8);
}

Path coordinator_address(const Path& folder) {
  try {
    return read_file(folder / "address");
  } catch (const Error&) {
    return {};
  }
}

// Steady clocks count from the machine's start on both systems.
double machine_clock() {
  return Seconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::uint64_t default_budget() {
  // The rest is for the build tools, the linker and the desktop.
  constexpr std::uint64_t percent_for_jobs = 85;
  constexpr std::uint64_t smallest_budget = 256 * mib;
  return std::max(available_memory() / 100 * percent_for_jobs, smallest_budget);
}

std::uint64_t random_id() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1, id_limit - 1)(device);
}

ClientFile::ClientFile(const Path& folder) {
  create_folder(folder / "clients");
  // A host may take a file that is not locked yet for that of a killed client, and remove it.
  do {
    id_ = random_id();
    file_.emplace(client_file(folder, id_), File::Mode::create);
  } while (!file_->try_lock() || !is_file(file_->path()));
}

ClientFile::~ClientFile() {
  file_->close();
  remove_quietly(file_->path());
}

CoordinatorHost::CoordinatorHost(Path folder)
    : folder_(std::move(folder)), coordinator_({processor_count(), default_budget}), server_(folder_) {
  write_file(folder_ / "address", server_.address().string());
  for (const Path& file : list_folder(folder_ / "clients"))
    awaited_.insert(static_cast<std::uint64_t>(parse_integer(file.filename().string()).value_or(0)));
  forget_dead_clients();
  server_.start({[this](Channel& channel) { serve(channel); }, [this] { return tick(); }});
}

CoordinatorHost::~CoordinatorHost() {
  // As the channels close, the jobs of the first would seem to leave room for those of the last.
  const std::scoped_lock lock(mutex_);
  retired_ = true;
  update_pause();
}

void CoordinatorHost::forget_dead_clients() {
  if (machine_clock() > began_ + longest_wait_for_clients) awaited_.clear();
  std::erase_if(awaited_, [this](std::uint64_t id) { return !client_is_alive(folder_, id); });
  update_pause();
}

void CoordinatorHost::update_pause() {
  coordinator_.pause(retired_ || !awaited_.empty());
}

void CoordinatorHost::send(const Grants& grants) {
  for (const Grant& grant : grants) channels_.at(grant.client)->send(to_message(grant));
}

std::chrono::milliseconds CoordinatorHost::tick() {
  const Path address = coordinator_address(folder_);
  const std::scoped_lock lock(mutex_);
  retired_ = retired_ || (!address.empty() && address != server_.address());
  forget_dead_clients();
  send(coordinator_.tick(machine_clock()));
  if (retired_)
    for (const auto& [client, channel] : channels_) channel->close();
  return awaited_.empty() || retired_ ? working_tick : awaiting_tick;
}

void CoordinatorHost::serve(Channel& channel) {
  std::uint64_t client = 0;
  for (int missed = 0; missed < missed_heartbeats && !channel.is_closed(); ++missed) {
    const std::optional<Value> message = channel.receive(heartbeat);
    if (!message) continue;
    missed = 0;
    Claim claim = claim_from(*message);
    const std::scoped_lock lock(mutex_);
    // A client that connects again does so once its first channel has been dropped.
    if (client == 0 && !retired_ && channels_.emplace(claim.client, &channel).second) client = claim.client;
    if (client == 0 || claim.client != client) break;
    awaited_.erase(client);
    update_pause();
    send(coordinator_.update(std::move(claim), machine_clock()));
  }
  const std::scoped_lock lock(mutex_);
  if (client == 0) return;
  channels_.erase(client);
  send(coordinator_.drop(client, machine_clock()));
}

}  // namespace gpuwheel::engine
