#include "engine/run_link.h"

#include "platform/system.h"

namespace gpuwheel::engine {
namespace {

constexpr std::chrono::milliseconds interrupt_check_interval(200);

}  // namespace

RunServer::RunServer(const Path& folder, Remote* shared, EventSink sink)
    : shared_(shared), sink_(std::move(sink)), server_(folder) {
  server_.start({[this](Channel& channel) { serve(channel); }});
}

Strings RunServer::running(std::uint32_t group) const {
  const std::scoped_lock lock(mutex_);
  Strings names;
  for (const auto& [channel, action] : running_)
    if (action.group == group) names.push_back(action.name);
  sort_unique(names);
  return names;
}

void RunServer::serve(Channel& channel) {
  while (!channel.is_closed()) {
    const std::optional<Value> request = channel.receive(std::chrono::minutes(1));
    if (!request) continue;
    answer(channel, *request);
    channel.send(Value::table());
  }
  const std::scoped_lock lock(mutex_);
  running_.erase(&channel);
}

void RunServer::answer(const Channel& channel, const Value& request) {
  const auto group = static_cast<std::uint32_t>(request["group"].integer());
  if (const Value& name = request["fetch"]; !name.is_null() && shared_ != nullptr)
    shared_->fetch(name.text());
  if (const Value& files = request["upload"]; !files.is_null() && shared_ != nullptr)
    shared_->upload(
        {files["key"].text(), files["entry"].text(), files["object"].text(), files["new"].boolean()});
  if (const Value& name = request["running"]; !name.is_null()) {
    const std::scoped_lock lock(mutex_);
    running_[&channel] = {group, name.text()};
  }
  if (const Value& event = request["event"]; !event.is_null()) {
    sink_(group, event);
    const std::scoped_lock lock(mutex_);
    running_.erase(&channel);
  }
}

std::unique_ptr<RunLink> RunLink::connect(const Path& address, std::uint32_t group) {
  if (std::optional<LocalSocket> socket = LocalSocket::connect(address))
    return std::make_unique<RunLink>(std::move(*socket), group);
  // Only a run that was killed leaves its folder behind.
  if (is_folder(address.parent_path())) throw RunEnded();
  return nullptr;
}

void RunLink::check_alive() {
  // A thread that waits for an answer notices the end itself.
  const std::unique_lock lock(asking_, std::try_to_lock);
  if (!lock) return;
  channel_.receive(std::chrono::milliseconds(0));
  if (channel_.is_closed()) throw RunEnded();
}

void RunLink::request(std::string_view kind, Value subject) {
  const std::scoped_lock lock(asking_);
  channel_.send(Value::table({{"group", group_}}).set(kind, std::move(subject)));
  while (!channel_.receive(interrupt_check_interval)) {
    if (channel_.is_closed()) throw RunEnded();
    check_interrupt();
  }
}

void RunLink::send_running(const std::string& name) {
  request("running", name);
}

void RunLink::send_event(const Value& event) {
  request("event", event);
}

void RunLink::fetch(const std::string& name) {
  request("fetch", name);
}

void RunLink::upload(const Upload& upload) {
  request(
      "upload",
      Value::table(
          {{"key", upload.key}, {"entry", upload.entry}, {"object", upload.object}, {"new", upload.is_new}}));
}

}  // namespace gpuwheel::engine
