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
  std::string reason;                // why the newest entry does not fit; empty when there was no entry
  bool needs_optimisation = false;   // that reason is PythonReuse::needs_optimisation
  bool is_tied_to_python = false;    // an entry shows that this source's object serves only one Python
  std::vector<Entry> other_pythons;  // entries that differ in nothing but Python, and have evidence
  Strings tried;                     // the digests of the entries that were examined
};

// Every function may throw Uncacheable, or an Error about the disk.
class CachedCompile {
 public:
  CachedCompile(const Invocation& invocation, engine::Store store);
  CachedCompile(const CachedCompile&) = delete;
  CachedCompile& operator=(const CachedCompile&) = delete;
  // Saves the digests of the files that were hashed.
  ~CachedCompile();

  const Key& key() const { return key_; }
  // Goes on with `lookup` through the entries that it has not tried: the local ones, then the shared ones.
  Lookup look_up(Lookup lookup = {}, bool ask_remote = true);
  // Runs the preprocessor, and takes the object of one of `lookup.other_pythons` if the evidence is the same.
  // The hit then has an entry of this Python's, which is still to be stored.
  Lookup take_from_other_python(Lookup lookup, engine::Client& client, const Path& scratch);
  // For the object that `run` has just made in `scratch`.
  CachedObject describe(const CompilerRun& run, std::string object, engine::Client& client,
                        const Path& scratch);
  void store(CachedObject cached);

 private:
  void try_entry(const std::string& digest, Lookup& lookup);
  std::optional<Change> change_since(const Entry& entry, const Inputs& inputs);
  Inputs trace(const Strings& files, std::int64_t began, const PathWatch& paths, const Path& scratch);

  const Invocation* invocation_;
  engine::Store store_;
  Programs programs_;
  Key key_;
  Digests headers_;
};

}  // namespace gpuwheel::compile
