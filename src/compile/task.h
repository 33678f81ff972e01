// One compile, and the steps that a launcher can take with it.
#pragma once

#include "compile/cache.h"
#include "compile/events.h"
#include "compile/history.h"
#include "compile/supervise.h"
#include "io/staged.h"

namespace gpuwheel::compile {

// An object with what goes with it, from the cache or from the compiler.
struct Product {
  Entry entry;
  std::string object;
};

class Task {
 public:
  using TryAgain = std::function<bool(std::string_view output)>;

  // `session` is the folder of the run that this compile belongs to, or empty.
  Task(Invocation invocation, const Options& options, const Path& session, std::string label);

  // Writes the object, the depfile and the compiler's messages, and returns the compiler's status.
  // A failure whose output `will_try_again` accepts prints nothing.
  int perform(const TryAgain& will_try_again);
  const Event& event() const { return event_; }
  // The source and its headers; none when the cache was not used.
  const Strings& files_read() const { return files_read_; }

 private:
  void attempt(const std::function<void()>& step);
  std::optional<Product> look_up();
  std::string change_since(const Entry& entry, const Inputs& inputs);
  std::optional<Product> try_entries(const Strings& ids);
  std::optional<Product> try_across_pythons();
  void deliver(const Product& product);
  int compile(const std::optional<Product>& audited, const TryAgain& will_try_again);
  Command command(unsigned threads) const;
  Ticket ticket() const;
  Strings take_dependencies(Attempt& attempt, Entry& entry) const;
  void store(Product product, const Strings& files, std::int64_t began);
  void write_to_cache(const std::function<void()>& write);
  void warn(std::string id, std::string message);
  const Path& scratch();
  const Path& queue();

  Invocation invocation_;
  Options options_;
  Path queue_;
  Cache cache_;
  History history_;
  Event event_;
  Strings files_read_;
  Digests tools_;
  std::optional<Digests> headers_;
  std::optional<PathWatch> paths_;
  std::optional<Key> key_;          // nothing when the cache is not used
  std::vector<Entry> near_misses_;  // that might serve another Python
  std::optional<TemporaryFolder> scratch_;
  std::optional<TemporaryFolder> own_queue_;  // when the shared one cannot be written
};

}  // namespace gpuwheel::compile
