// Messages between gpuwheel's processes: one line of JSON each, over a local socket.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "base/value.h"
#include "io/staged.h"
#include "platform/local_socket.h"

namespace gpuwheel::engine {

// Any thread may send, and one thread receives.
class Channel {
 public:
  explicit Channel(LocalSocket socket) : socket_(std::move(socket)) {}

  // A message for a process that has gone is lost; the next receive() tells.
  void send(const Value& message);
  // Nothing after `timeout`, and once the channel is closed.
  std::optional<Value> receive(std::chrono::milliseconds timeout);
  // Whether receive() has found that the other process has gone, or has sent something that is no message.
  bool is_closed() const { return closed_; }
  // From any thread: ends a receive(), which then finds the channel closed.
  void close() { socket_.cancel(); }

 private:
  LocalSocket socket_;
  std::mutex sending_;
  std::string received_;
  bool closed_ = false;
};

// Listens at a new address, and gives each channel a thread.
class ChannelServer {
 public:
  struct Handlers {
    // Runs on the channel's own thread, and must return once the channel is closed.
    std::function<void(Channel&)> serve;
    // Runs before each wait for a new client, and returns the longest time until its next call.
    std::function<std::chrono::milliseconds()> tick{};
  };

  // The socket lies in a new folder in `parent`, or among the system's temporary files if `parent` cannot
  // hold a socket. A process that is killed leaves that folder behind, and the next server there clears it.
  explicit ChannelServer(const Path& parent);
  ChannelServer(const ChannelServer&) = delete;
  ChannelServer& operator=(const ChannelServer&) = delete;
  // Closes all channels, and waits for their threads.
  ~ChannelServer();

  const Path& address() const { return address_; }
  // Clients that connect before this call wait.
  void start(Handlers handlers);

 private:
  struct Client {
    explicit Client(LocalSocket socket) : channel(std::in_place, std::move(socket)) {}
    std::optional<Channel> channel;  // nothing once it has been served
    std::thread thread;
  };

  void listen_in(const Path& folder);
  void accept_clients();
  void serve(Client& client);

  Handlers handlers_;
  std::optional<TemporaryFolder> folder_;
  Path address_;
  std::optional<LocalListener> listener_;
  std::atomic<bool> closing_ = false;
  std::mutex mutex_;  // guards each client's `channel`
  std::list<Client> clients_;
  std::thread acceptor_;
};

}  // namespace gpuwheel::engine
