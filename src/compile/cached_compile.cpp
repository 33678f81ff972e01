#include "compile/cached_compile.h"

#include "base/lists.h"
#include "io/digest.h"

namespace gpuwheel::compile {
namespace {

// Sources with the same include folders read mostly the same headers, so they share the digests.
Path header_digests_file(const engine::Store& store, const Key& key) {
  return store.path_of(engine::digest_of_list({key.folders.begin() + 1, key.folders.end()}) + ".digests");
}

}  // namespace

CachedCompile::CachedCompile(const Invocation& invocation, bool is_slim, engine::Store store)
    : invocation_(&invocation),
      is_slim_(is_slim),
      store_(std::move(store)),
      programs_(store_, variables_behind_driver(invocation)),
      key_(make_key(invocation, is_slim, programs_)),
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

  if (lookup.reason.empty()) lookup.reason = change ? change->description : "its entry is damaged or gone";
  if (change && python_folder_indices(key_.folders).contains(change->folder))
    lookup.is_for_another_python = true;
}

std::optional<Entry> CachedCompile::find_earlier_passes() {
  const std::set<int> python = python_folder_indices(key_.folders);
  for (const std::string& digest : store_.entries(key_of_passes(*invocation_, key_))) {
    const std::optional<std::string> text = store_.entry(digest);
    if (!text) continue;
    Entry entry = parse_entry(*text);
    // Twins depend on when a torch was unpacked, and the pass for the host shows their effect too.
    std::erase_if(entry.inputs, [&](const Input& input) {
      return input.kind == Input::Kind::twin || (python.contains(input.folder) && is_pythons_own(input.name));
    });
    if (change_since(entry, entry.inputs)) continue;
    if (entry.arguments != key_.action.fields.at(std::string(arguments_field)))
      for (auto& [name, meaning] : entry.passes) meaning.digest = "of another list of architectures";
    return entry;
  }
  return std::nullopt;
}

Inputs CachedCompile::trace(const Strings& files, std::int64_t began, const PathWatch& paths,
                            const Path& scratch) {
  programs_.refresh();
  Inputs inputs = record_inputs(
      *invocation_, key_, {files, probe_compiler(*invocation_, scratch), began, &paths}, headers_, programs_);
  // A response file or a compiler may have changed meanwhile.
  Invocation again = read_invocation(invocation_->argv, invocation_->variables);
  again.path_map = invocation_->path_map;
  if (make_key(again, is_slim_, programs_).digest() != key_.digest())
    throw Uncacheable("its arguments changed during the compile");
  return inputs;
}

std::string CachedCompile::digest_of_tools(const Probe& probe) {
  Strings parts{std::string(to_string(host_os())), invocation_->variables.get("CL"),
                invocation_->variables.get("_CL_")};
  for (const auto& [label, digest] : key_.action.fields) {
    // hipcc is known by a command that names all GPUs, and no stage runs hipcc itself.
    const bool is_driver = label == compiler_field && invocation_->family == Family::hip;
    if (label != source_field && label != arguments_field && !is_driver) parts.push_back(digest);
  }
  Strings files;
  for (const std::string& program : probe.programs) files.push_back(programs_.digest_of(program));
  for (const std::string& file : probe.files)
    // Clang has one such file of constants for each GPU, and a further GPU must not change the others' keys.
    if (!contains(file, "oclc_")) files.push_back(programs_.plain_files().of(file));
  sort_unique(files);
  append(parts, files);
  return engine::digest_of_list(parts);
}

CachedObject CachedCompile::describe(const CompilerRun& run, std::string object, engine::Client& client,
                                     const Path& scratch) {
  if (run.files.empty()) throw Uncacheable("the compiler did not list what it read");
  Entry entry{.folders = key_.folders,
              .out = run.messages,
              .err = run.execution.output.err,
              .note_prefix = run.note_prefix,
              .passes = run.passes,
              .arguments = key_.action.fields.at(std::string(arguments_field))};
  Preprocessed preprocessed(*invocation_, client, scratch, run.texts);
  const PathsInText paths = find_paths_in_text(*invocation_, object, preprocessed, scratch);
  // Last, so that it also notices an input that changed before the preprocessor ran.
  entry.inputs = trace(run.files, run.execution.began, *run.paths, scratch);
  entry.embedded = embedded_paths_of(paths, entry.inputs, key_);
  if (const auto& earlier = run.embedded_earlier) {
    entry.embedded.has_real_paths = entry.embedded.has_real_paths || earlier->has_real_paths;
    for (std::size_t i = 0; i < std::min(earlier->spellings.size(), key_.spellings.size()); ++i)
      if (!earlier->spellings[i].empty()) entry.embedded.spellings[i] = key_.spellings[i];
  }
  return {std::move(entry), std::move(object)};
}

void CachedCompile::add(CachedObject cached) {
  // First, so that these files count when the cache is cut to its limit.
  headers_.save();
  programs_.save();
  cached.entry.object = sha256_hex(cached.object);
  const std::string entry = format_entry(cached.entry);
  store_.add(key_.digest(), entry, cached.entry.object, cached.object);
  if (!cached.entry.passes.empty()) store_.add_to_index(key_of_passes(*invocation_, key_), sha256_hex(entry));
  store_.prune(cache_limit());
}

}  // namespace gpuwheel::compile
