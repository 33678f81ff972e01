// A cache in a bucket or a folder that several machines use. Its files pass through the local cache.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "base/finding.h"
#include "compile/cache.h"
#include "store/store.h"

namespace gpuwheel::compile {

// Answers the letters in `mailbox` while it lives. After a failure it warns once, and the run goes on without
// it.
class SharedCache {
 public:
  SharedCache(const store::Destination& destination, bool read_only, Path mailbox);
  SharedCache(const SharedCache&) = delete;
  SharedCache& operator=(const SharedCache&) = delete;
  ~SharedCache();

  // Waits until all that was offered has been sent, and returns the warnings since the last call.
  Findings flush();

 private:
  void serve(std::vector<Path> (*letters)(const Path&), void (SharedCache::*answer)(const Path&),
             std::atomic<bool>& usable, std::string_view verb);
  std::optional<std::string> read_remote(const std::string& name);
  void fetch(const Path& letter);
  void send(const Path& letter);

  std::string name_;
  Path mailbox_;
  Cache local_;
  std::unique_ptr<store::Store> store_;
  std::atomic<bool> readable_ = true;
  std::atomic<bool> writable_;
  std::atomic<bool> closing_ = false;
  std::mutex mutex_;
  Findings warnings_;
  std::thread fetcher_;
  std::thread sender_;
};

}  // namespace gpuwheel::compile
