#include "compile/cached_compile.h"

#include "compile/objects.h"
#include "compile/python_reuse.h"
#include "io/digest.h"

namespace gpuwheel::compile {
namespace {

// Sources with the same include folders read mostly the same headers, so they share the digests.
Path header_digests_file(const engine::Store& store, const Key& key) {
  return store.path_of(engine::digest_of_list({key.folders.begin() + 1, key.folders.end()}) + ".digests");
}

std::string for_another_python(const std::string& why_not) {
  return "it is for another Python, and " + why_not;
}

}  // namespace

CachedCompile::CachedCompile(const Invocation& invocation, engine::Store store)
    : invocation_(&invocation),
      store_(std::move(store)),
      programs_(store_, variables_behind_driver(invocation)),
      key_(make_key(invocation, programs_)),
      headers_(header_digests_file(store_, key_)) {}

CachedCompile::~CachedCompile() {
  headers_.save();
  programs_.save();
}

Lookup CachedCompile::look_up(Lookup lookup, bool ask_remote) {
  const auto try_new_entries = [&] {
    for (const std::string& digest : store_.entries(key_.digest()))
      if (!lookup.hit && !includes(lookup.tried, digest)) try_entry(digest, lookup);
  };
  programs_.refresh();
  try_new_entries();
  if (!lookup.hit && ask_remote) {
    store_.fetch_entries(key_.digest());
    try_new_entries();
  }
  return lookup;
}

std::optional<Change> CachedCompile::change_since(const Entry& entry, const Inputs& inputs) {
  if (auto change = find_change(inputs, key_.folders, headers_, programs_)) return change;
  const std::string moved = find_moved_folder(entry.embedded, entry.folders, inputs, key_);
  if (moved.empty()) return std::nullopt;
  return Change{static_cast<int>(std::ranges::find(entry.folders, moved) - entry.folders.begin()),
                fmt::format("its object names {}, which has moved", moved)};
}

void CachedCompile::try_entry(const std::string& digest, Lookup& lookup) {
  lookup.tried.push_back(digest);
  const std::optional<std::string> text = store_.entry(digest);
  Entry entry = text ? parse_entry(*text) : Entry();
  const std::optional<Change> change = text ? change_since(entry, entry.inputs) : std::nullopt;
  if (std::optional<std::string> object = text && !change ? store_.object(entry.object) : std::nullopt) {
    store_.share({key_.digest(), digest, entry.object});
    lookup.hit = {std::move(entry), std::move(*object)};
    return;
  }

  const bool is_tied_to_python = !entry.python.why_not.empty();
  const bool python_differs = change && change->folder == python_folder_index(key_.folders);
  lookup.is_tied_to_python = lookup.is_tied_to_python || is_tied_to_python;
  if (lookup.reason.empty() && is_tied_to_python && python_differs) {
    lookup.reason = for_another_python(entry.python.why_not);
    lookup.needs_optimisation = entry.python.needs_optimisation;
  } else if (lookup.reason.empty()) {
    lookup.reason = change ? change->description : "its entry is damaged or gone";
  }
  // The preprocessor takes seconds, so an entry qualifies only when nothing but Python has changed.
  if (!entry.python.evidence.empty() &&
      !change_since(entry, inputs_apart_from_python(entry.inputs, key_.folders)))
    lookup.other_pythons.push_back(std::move(entry));
}

Inputs CachedCompile::trace(const Strings& files, std::int64_t began, const PathWatch& paths,
                            const Path& scratch) {
  programs_.refresh();
  Inputs inputs = record_inputs(
      *invocation_, key_, {files, probe_compiler(*invocation_, scratch), began, &paths}, headers_, programs_);
  // A response file or a compiler may have changed meanwhile.
  Invocation again = read_invocation(invocation_->argv, invocation_->variables);
  again.path_map = invocation_->path_map;
  if (make_key(again, programs_).digest() != key_.digest())
    throw Uncacheable("its arguments changed during the compile");
  return inputs;
}

Lookup CachedCompile::take_from_other_python(Lookup lookup, engine::Client& client, const Path& scratch) {
  const PathWatch paths(invocation_->folders);
  const std::int64_t began = wall_clock();
  Preprocessed preprocessed(*invocation_, client, scratch, false);
  const Evidence evidence = gather_evidence(*invocation_, preprocessed);
  lookup.reason = for_another_python(evidence.digest.empty() ? evidence.why_not : "its text differs with it");
  lookup.needs_optimisation = false;
  for (Entry& entry : std::exchange(lookup.other_pythons, {})) {
    std::optional<std::string> object =
        entry.python.evidence == evidence.digest ? store_.object(entry.object) : std::nullopt;
    if (object) object = rename_default_library(*object, entry.python.library, evidence.library);
    if (!object) continue;
    entry.python.library = evidence.library;
    entry.inputs = trace(evidence.files, began, paths, scratch);
    entry.out = respell_folders(entry.out, entry.folders, key_.folders);
    entry.err = respell_folders(entry.err, entry.folders, key_.folders);
    entry.folders = key_.folders;
    // The evidence shows that nothing of Python's headers is in the object, so their path is not either.
    entry.embedded.spellings.resize(key_.folders.size());
    if (const int python = python_folder_index(key_.folders); python >= 0)
      entry.embedded.spellings[python].clear();
    lookup.hit = {std::move(entry), std::move(*object)};
    break;
  }
  return lookup;
}

CachedObject CachedCompile::describe(const CompilerRun& run, std::string object, engine::Client& client,
                                     const Path& scratch) {
  if (run.files.empty()) throw Uncacheable("the compiler did not list what it read");
  Entry entry{.folders = key_.folders,
              .out = run.messages,
              .err = run.execution.output.err,
              .note_prefix = run.note_prefix};
  Preprocessed preprocessed(*invocation_, client, scratch, invocation_->keeps_intermediate_files());
  const PathsInText paths = find_paths_in_text(*invocation_, object, preprocessed, scratch);
  entry.python = python_reuse_of(*invocation_, run.files, object, preprocessed);
  // Last, so that it also notices an input that changed before the preprocessor ran.
  entry.inputs = trace(run.files, run.execution.began, *run.paths, scratch);
  entry.embedded = embedded_paths_of(paths, entry.inputs, key_);
  return {std::move(entry), std::move(object)};
}

void CachedCompile::store(CachedObject cached) {
  // First, so that these files count when the cache is cut to its limit.
  headers_.save();
  programs_.save();
  cached.entry.object = sha256_hex(cached.object);
  store_.add(key_.digest(), format_entry(cached.entry), cached.entry.object, cached.object);
  store_.prune(cache_limit());
}

}  // namespace gpuwheel::compile
