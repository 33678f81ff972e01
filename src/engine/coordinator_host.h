// How one process comes to be the machine's coordinator. All processes meet in one folder:
//
//   address      names the socket of the present coordinator
//   clients/ID   a file that each client keeps locked while it lives
//
// A client that cannot reach the socket in `address` starts a CoordinatorHost, which writes its own socket
// there. The last writer wins, and a host that finds another socket in the file sends its clients away.
//
// No lock guards `address`, so a suspended process can block no other. Two hosts still never grant at the
// same time: a client makes its file before it reads `address`, and a host lists `clients/` after it has
// written `address` and grants nothing until each living client on that list has connected to it.
#pragma once

#include <set>

#include "engine/channel.h"
#include "engine/coordinator.h"

namespace gpuwheel::engine {

// A client sends its claim at least this often, and gets an answer each time.
constexpr std::chrono::seconds heartbeat(1);
// After so many heartbeats in vain the other side counts as gone. It may have been suspended.
constexpr int missed_heartbeats = 15;

// In `home`, for this machine, system and protocol version: a home may lie on a network drive.
Path coordinator_folder(const Path& home);
// Empty when there has been no coordinator yet.
Path coordinator_address(const Path& folder);
// Seconds on a clock that all processes of the machine share.
double machine_clock();
// Most of the memory that is available now.
std::uint64_t default_budget();
std::uint64_t random_id();

// A client's locked file in `clients/`.
class ClientFile {
 public:
  explicit ClientFile(const Path& folder);
  ClientFile(const ClientFile&) = delete;
  ClientFile& operator=(const ClientFile&) = delete;
  ~ClientFile();

  std::uint64_t id() const { return id_; }

 private:
  std::uint64_t id_ = 0;
  std::optional<File> file_;
};

class CoordinatorHost {
 public:
  explicit CoordinatorHost(Path folder);
  CoordinatorHost(const CoordinatorHost&) = delete;
  CoordinatorHost& operator=(const CoordinatorHost&) = delete;
  ~CoordinatorHost();

  const Path& address() const { return server_.address(); }

 private:
  void serve(Channel& channel);
  std::chrono::milliseconds tick();
  void forget_dead_clients();
  void update_pause();
  void send(const Grants& grants);

  Path folder_;
  double began_ = machine_clock();
  std::mutex mutex_;  // guards the members below
  Coordinator coordinator_;
  std::map<std::uint64_t, Channel*> channels_;
  std::set<std::uint64_t> awaited_;
  bool retired_ = false;  // another host has taken over, or this one is ending
  ChannelServer server_;  // last, so that its threads end first
};

}  // namespace gpuwheel::engine
