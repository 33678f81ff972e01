// The results of actions on disk, found by their keys.
//
//   KEY.index      the entries made under a key, newest first
//   DIGEST.entry   text of the caller's: the inputs that one run of the action found, and its object's digest
//   DIGEST.object  the result
//
// A key has several entries because an action discovers some inputs only as it runs, as a compiler does its
// headers. The caller picks the entry whose inputs still hold.
//
// Every file has a checksum and appears whole, and an index is written after the files that it names. So no
// process takes a lock, and whatever is missing, damaged or pruned is a miss and never a wrong result.
#pragma once

#include "base/text.h"

namespace gpuwheel::engine {

// The three files of one result, by their digests.
struct Upload {
  std::string key;
  std::string entry;
  std::string object;
  bool is_new = false;  // just made, and not found in the store
};

// The way to a store that several machines share.
class Remote {
 public:
  Remote() = default;
  Remote(const Remote&) = delete;
  Remote& operator=(const Remote&) = delete;
  virtual ~Remote() = default;

  // Returns once the file `name` is in the local store, or is known not to come.
  virtual void fetch(const std::string& name) = 0;
  // Returns at once.
  virtual void upload(const Upload& upload) = 0;
};

struct StoreUsage {
  std::uint64_t bytes = 0;
  std::uint64_t objects = 0;
};

class Store {
 public:
  explicit Store(Path folder, Remote* remote = nullptr) : folder_(std::move(folder)), remote_(remote) {}

  // The digests of the local entries under `key`.
  Strings entries(const std::string& key) const;
  // Adds the remote store's entries under `key` to the local index.
  void fetch_entries(const std::string& key) const;
  // Both ask the remote store for a file that is not here.
  std::optional<std::string> entry(const std::string& digest) const;
  std::optional<std::string> object(const std::string& digest) const;

  // `object_digest` is that of `object`, and `entry` must name it.
  void add(const std::string& key, std::string_view entry, const std::string& object_digest,
           std::string_view object) const;
  // Lets an entry that was added be found under a further key too, on this machine.
  void add_to_index(const std::string& key, const std::string& entry_digest) const;
  // Offers a result that was found here to the remote store.
  void share(const Upload& upload) const;

  // Callers may keep files of their own here, which are then pruned with the rest.
  Path path_of(const std::string& name) const;
  StoreUsage usage() const;
  // Removes the files that were used longest ago until `limit` holds, and returns what was removed.
  StoreUsage prune(std::uint64_t limit) const;

 private:
  std::optional<std::string> read_by_digest(const std::string& digest, std::string_view suffix) const;

  Path folder_;
  Remote* remote_;
};

// The text of an index that has `newer` in front of `older`.
std::string merge_index(const Strings& newer, const Strings& older);

}  // namespace gpuwheel::engine
