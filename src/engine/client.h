// A process's link to the machine's coordinator, for one action at a time.
//
// A thread keeps the link: it connects, becomes the coordinator if there is none, and sends the claim again
// to each new coordinator. The caller sees none of that. Where no socket can be made, the client grants
// itself everything, and problem() says why.
#pragma once

#include <condition_variable>

#include "engine/coordinator_host.h"

namespace gpuwheel::engine {

class Client {
 public:
  // `folder` is a coordinator_folder(). `check` is called often while the client waits or a job runs, and
  // throws to give up. The client connects when it is first used.
  Client(Path folder, Limits limits, std::function<void()> check);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  // Finishes the job, and releases the key.
  ~Client();

  // Takes memory out of the budget for as long as the client lives.
  void set_aside(std::uint64_t memory);

  // Releases the last key. Returns true once this client holds `key`, or false once another client that held
  // `key` has finished.
  bool wait_for_key(const std::string& key);

  // Finishes the last job, and queues a new one.
  void add_job(const Demand& demand);
  void finish_job();
  // Returns once the job may run, with the job as it then is.
  Job wait_for_turn();
  // Passes on the job's present memory. Returns whether the job may go on.
  bool report(std::uint64_t memory);
  // After the job's process was ended. With `alone`, the next try has the machine to itself.
  void requeue(bool alone);

  Usage usage() const;
  // The time until the next report() is due.
  Seconds sampling_interval() const;
  std::uint64_t budget() const;
  // Why this client shares no budget with others; empty when it does.
  std::string problem() const;

 private:
  void keep_link();
  LocalSocket connect(const Path& unresponsive);
  bool converse(Channel& channel);
  void take(const Grant& grant);
  void send_claim();
  void wait_until(std::unique_lock<std::mutex>& lock, const std::function<bool()>& is_done);

  Path folder_;
  std::function<void()> check_;
  // These three belong to the link's thread.
  std::optional<ClientFile> file_;
  std::optional<CoordinatorHost> host_;
  Path address_;

  mutable std::mutex mutex_;  // guards the members below
  std::condition_variable changed_;
  Claim claim_;
  Seconds sampling_interval_{};
  std::uint64_t budget_ = 0;
  Channel* channel_ = nullptr;
  bool is_answered_ = true;  // a grant has come since the last claim was sent
  std::string problem_;
  bool closing_ = false;
  std::thread link_;
};

}  // namespace gpuwheel::engine
