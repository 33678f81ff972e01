// One compile as the cache sees it: its key, the stored object that fits it, and how a new object is stored.
#pragma once

#include "compile/cache.h"
#include "compile/compiler_run.h"

namespace gpuwheel::compile {

struct CachedObject {
  Entry entry;
  std::string object;
};

struct Lookup {
  std::optional<CachedObject> hit;
  std::string reason;                  // why the newest entry does not fit; empty when there was no entry
  bool is_for_another_python = false;  // some entry does not fit because of Python's headers
  Strings tried;                       // the digests of the entries that were examined
};

// Every function may throw Uncacheable, or an Error about the disk.
class CachedCompile {
 public:
  CachedCompile(const Invocation& invocation, bool is_slim, engine::Store store);
  CachedCompile(const CachedCompile&) = delete;
  CachedCompile& operator=(const CachedCompile&) = delete;
  // Saves the digests of the files that were hashed.
  ~CachedCompile();

  const Key& key() const { return key_; }
  // Goes on with `lookup` through the entries that it has not tried: the local ones, then the shared ones.
  Lookup look_up(Lookup lookup = {}, bool ask_remote = true);
  const engine::Store& store() const { return store_; }
  // What the keys of all stages share; see stage_cache.h.
  std::string digest_of_tools(const Probe& probe);
  // An entry whose passes may serve this compile, without the inputs of its Python; see passes.h.
  std::optional<Entry> find_earlier_passes();
  // For the object that `run` has just made in `scratch`.
  CachedObject describe(const CompilerRun& run, std::string object, engine::Client& client,
                        const Path& scratch);
  void add(CachedObject cached);

 private:
  void try_entry(const std::string& digest, Lookup& lookup);
  std::optional<Change> change_since(const Entry& entry, const Inputs& inputs);
  Inputs trace(const Strings& files, std::int64_t began, const PathWatch& paths, const Path& scratch);

  const Invocation* invocation_;
  bool is_slim_;
  engine::Store store_;
  Programs programs_;
  Key key_;
  Digests headers_;
};

}  // namespace gpuwheel::compile
