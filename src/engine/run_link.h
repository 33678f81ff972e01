// Between a run and the processes that do its actions. The run learns which actions are running and how each
// ended, and reaches the shared store on their behalf.
//
// This link is apart from that to the coordinator, because two runs on one machine share one coordinator, and
// each run has its own events, credentials and shared store. Every request is answered before the process
// goes on, so the run has an action's event by the time the action's process has ended.
#pragma once

#include <map>

#include "engine/channel.h"
#include "engine/store.h"

namespace gpuwheel::engine {

// The run's side. Actions belong to numbered groups. Safe to use from several threads.
class RunServer {
 public:
  // Called on a thread of the server's. The engine does not look into an event.
  using EventSink = std::function<void(std::uint32_t group, const Value& event)>;

  // `shared` may be null.
  RunServer(const Path& folder, Remote* shared, EventSink sink);

  const Path& address() const { return server_.address(); }
  // The names of the actions of `group` that are running.
  Strings running(std::uint32_t group) const;

 private:
  struct Running {
    std::uint32_t group = 0;
    std::string name;
  };

  void serve(Channel& channel);
  void answer(const Channel& channel, const Value& request);

  Remote* shared_;
  EventSink sink_;
  mutable std::mutex mutex_;
  std::map<const Channel*, Running> running_;
  ChannelServer server_;  // last, so that its threads end first
};

// The side of an action's process, for any of its threads. Every call throws RunEnded once the run has gone.
class RunLink : public Remote {
 public:
  // Null when the run has ended in good order, and has left this process behind on purpose.
  static std::unique_ptr<RunLink> connect(const Path& address, std::uint32_t group);
  RunLink(LocalSocket socket, std::uint32_t group) : channel_(std::move(socket)), group_(group) {}

  void check_alive();
  // The action counts as running until its event is sent, or this process ends.
  void send_running(const std::string& name);
  void send_event(const Value& event);
  void fetch(const std::string& name) override;
  void upload(const Upload& upload) override;

 private:
  void request(std::string_view kind, Value subject);

  std::mutex asking_;
  Channel channel_;
  std::uint32_t group_;
};

// Not an Error, so that it passes the handlers that let an action go on without the store.
struct RunEnded : std::exception {
  const char* what() const noexcept override { return "the gpuwheel that started this build has ended"; }
};

}  // namespace gpuwheel::engine
