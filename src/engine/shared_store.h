// A store in a bucket or a folder that several machines use. Its files pass through the local store.
//
// Only the process of the run has a SharedStore, so the credentials reach no compiler. After a failure it
// warns once, and the run goes on without reading or without writing.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/finding.h"
#include "engine/store.h"
#include "store/store.h"

namespace gpuwheel::engine {

// Safe to use from several threads.
class SharedStore : public Remote {
 public:
  SharedStore(const store::Destination& destination, bool may_write, const Path& local_folder);
  // Drops the uploads that have not begun.
  ~SharedStore() override;

  void fetch(const std::string& name) override;
  void upload(const Upload& upload) override;
  // Waits for the uploads that were asked for until now, and returns the warnings since the last call.
  Findings flush();

 private:
  void send_uploads();
  void send(const Upload& upload);
  std::optional<std::string> read_remote(const std::string& name);
  void warn(std::string_view verb, const std::exception& error);

  std::string name_;
  Store local_;
  std::unique_ptr<store::Store> remote_;
  std::atomic<bool> readable_ = true;
  std::atomic<bool> writable_;
  std::mutex fetching_;

  std::mutex mutex_;  // guards the members below
  std::condition_variable changed_;
  std::deque<Upload> uploads_;  // the first is being sent
  std::uint64_t sent_ = 0;
  bool closing_ = false;
  Findings warnings_;

  std::thread sender_;
};

}  // namespace gpuwheel::engine
