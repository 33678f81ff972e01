#include "compile/task.h"

#include "base/error.h"
#include "compile/dependencies.h"
#include "compile/objects.h"
#include "compile/python_reuse.h"
#include "io/digest.h"
#include "io/text_file.h"
#include "platform/host_name.h"

namespace gpuwheel::compile {
namespace {

std::string arguments_digest(const Invocation& invocation) {
  return sha256_hex(Path(invocation.argv.front()).filename().string() + join(invocation.flags, "\n"));
}

Strings headers_of(const Inputs& inputs, const Strings& folders) {
  Strings files;
  for (const Input& input : inputs)
    if (input.kind == Input::Kind::header) files.push_back(input.path(folders));
  return files;
}

std::string changed_fields(const Key& key, const History& history) {
  if (history.key_fields.empty()) return "it was not compiled before";
  Strings changed;
  for (const auto& [label, digest] : key.fields)
    if (!history.key_fields.contains(label) || history.key_fields.at(label) != digest)
      changed.push_back(label);
  return changed.empty() ? "its entry is gone from the cache" : join_words(changed, "and") + " changed";
}

}  // namespace

Task::Task(Invocation invocation, const Options& options, const Path& session, std::string label)
    : invocation_(std::move(invocation)),
      options_(options),
      // One for all runs, which share the memory. A home on a network drive serves several machines.
      queue_(gpuwheel_home() / "queues" / sha256_hex(host_name()).substr(0, 8)),
      cache_(cache_folder(), !session.empty() && is_folder(session / "mail") ? session / "mail" : Path()),
      history_(History::load(cache_folder(), invocation_.variables.get("GPUWHEEL_PROJECT") + label)),
      event_{.source = std::move(label), .began = wall_clock()},
      tools_(cache_.path_of("00-tools.digests")) {
  invocation_.variables.set("GPUWHEEL_LAUNCHED", "1");
}

const Path& Task::scratch() {
  if (!scratch_) scratch_.emplace();
  return scratch_->path();
}

const Path& Task::queue() {
  try {
    create_folder(queue_.parent_path());
    if (File file(queue_, File::Mode::update); file.try_lock() && file.size() == 0) file.write(" ");
  } catch (const Error& error) {
    warn("budget-not-shared", fmt::format("{}, so this compile takes no turn with others", error.message()));
    queue_ = own_queue_.emplace().path() / "queue";
  }
  return queue_;
}

void Task::warn(std::string id, std::string message) {
  event_.warning_id = std::move(id);
  event_.warning = std::move(message);
}

// No trouble with the cache may fail a compile.
void Task::attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::runtime_error& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    event_.result = Event::Result::uncacheable;
    event_.reason = ours != nullptr ? ours->message() : error.what();
  }
}

int Task::perform(const TryAgain& will_try_again) {
  std::optional<Product> found;
  if (options_.cache) attempt([&] { found = look_up(); });
  int status = 0;
  if (found && !options_.audit) {
    deliver(*found);
    event_.reason.clear();
    event_.time = std::chrono::nanoseconds(wall_clock() - event_.began);
  } else {
    if (found) event_.reason = "it was audited";
    if (!options_.cache) event_.reason = "the cache was switched off";
    if (event_.was_reused()) event_.result = Event::Result::compiled;
    status = compile(found, will_try_again);
  }
  if (headers_) headers_->save();
  tools_.save();
  event_.bound_to_folder = key_ && invocation_.embeds_paths;
  return status;
}

std::optional<Product> Task::look_up() {
  key_ = make_key(invocation_, tools_);
  // Sources with the same include folders read mostly the same headers, so they share the digests.
  const std::string folders = join({key_->folders.begin() + 1, key_->folders.end()}, "\n");
  headers_.emplace(cache_.path_of(sha256_hex(folders) + ".digests"));
  std::optional<Product> found = try_entries(cache_.entries(key_->digest()));
  if (!found) found = try_entries(cache_.fetch_entries(key_->digest()));
  if (!found) found = try_across_pythons();
  if (event_.reason.empty()) event_.reason = changed_fields(*key_, history_);
  return found;
}

std::string Task::change_since(const Entry& entry, const Inputs& inputs) {
  std::string change = find_change(inputs, key_->folders, *headers_, tools_);
  if (!change.empty() || !invocation_.embeds_paths) return change;
  const std::string moved = moved_folder(inputs, entry.folders, key_->folders);
  return moved.empty() ? "" : fmt::format("its debug information names {}, which has moved", moved);
}

std::optional<Product> Task::try_entries(const Strings& ids) {
  for (const std::string& id : ids) {
    std::optional<Entry> entry = cache_.entry(id);
    std::string change = entry ? change_since(*entry, entry->inputs) : "";
    if (std::optional<std::string> object =
            entry && change.empty() ? cache_.object(entry->object) : std::nullopt) {
      cache_.share(key_->digest(), id, entry->object);
      event_.result = Event::Result::reused;
      return Product{std::move(*entry), std::move(*object)};
    }
    if (!change.empty() && !entry->python_objection.empty() && is_python_header(change, key_->folders))
      change = "it is for another Python, and " + entry->python_objection;
    if (event_.reason.empty()) event_.reason = change.empty() ? "its entry is damaged or gone" : change;
    if (entry && !entry->without_python.empty()) near_misses_.push_back(std::move(*entry));
  }
  return std::nullopt;
}

std::optional<Product> Task::try_across_pythons() {
  // The preprocessor takes seconds, so it runs only when nothing but Python has changed.
  std::erase_if(near_misses_, [&](const Entry& entry) {
    return !change_since(entry, inputs_apart_from_python(entry.inputs, key_->folders)).empty();
  });
  if (near_misses_.empty()) return std::nullopt;
  QueuePlace place(queue(), options_, {.expected = 256 * mib, .known = true});
  const PathWatch paths(invocation_.folders);
  const std::int64_t began = wall_clock();
  const Evidence evidence = gather_evidence(invocation_, place, scratch());
  event_.reason = "it is for another Python, and " +
                  (evidence.digest.empty() ? evidence.objection : "its text differs with it");
  for (const Entry& entry : near_misses_) {
    std::optional<std::string> object =
        entry.without_python == evidence.digest ? cache_.object(entry.object) : std::nullopt;
    if (object) object = rename_default_library(*object, entry.python_library, evidence.library);
    if (!object) continue;
    Product product{entry, *object};
    product.entry.python_library = evidence.library;
    if (invocation_.embeds_paths) product.entry.folders = key_->folders;
    product.entry.inputs = record_inputs(
        invocation_, *key_, {evidence.files, probe_compiler(invocation_, scratch()), began, &paths},
        *headers_, tools_);
    if (!options_.audit) write_to_cache([&] { cache_.store(key_->digest(), product.entry, product.object); });
    event_.result = Event::Result::reused_across_pythons;
    return product;
  }
  return std::nullopt;
}

void Task::deliver(const Product& product) {
  const Entry& entry = product.entry;
  write_file(invocation_.object, product.object);
  const Strings& files = files_read_ = headers_of(entry.inputs, key_->folders);
  if (!invocation_.depfile.path.empty())
    write_file(invocation_.depfile.path, format_depfile(invocation_.depfile, files));
  write_stream(Stream::out, respell_folders(entry.out, entry.folders, key_->folders));
  if (invocation_.shows_includes && !files.empty())
    write_stream(Stream::out, format_include_notes(entry.note_prefix, {files.begin() + 1, files.end()}));
  write_stream(Stream::err, respell_folders(entry.err, entry.folders, key_->folders));
}

Ticket Task::ticket() const {
  const std::uint64_t guess =
      invocation_.is_for_gpu() || invocation_.family == Family::other ? 4 * gib : 2 * gib;
  const std::string family = invocation_.variables.get("GPUWHEEL_SOURCE_ROOT") +
                             Path(event_.source).parent_path().string() +
                             Path(invocation_.source).extension().string();
  return {.family = std::hash<std::string>()(invocation_.source.empty() ? invocation_.argv.front() : family),
          .expected = history_.peak > 0 ? history_.peak + history_.peak / 32 : guess,
          .duration = history_.time.count(),
          .wanted_threads = invocation_.threads,
          .known = history_.peak > 0 && history_.arguments == arguments_digest(invocation_)};
}

// With the cache, the compiler must list all that it reads, whatever the build tool asked for.
Command Task::command(unsigned threads) const {
  // As a step of a build, so that the compiler's own children end if the launcher is killed.
  Command command{key_ ? invocation_.plain : invocation_.argv, {}, invocation_.variables, true};
  Strings added;
  const Path& folder = scratch_->path();
  if (threads > 1) added = {"--threads", std::to_string(threads)};
  if (key_ && invocation_.family != Family::msvc)
    added.insert(added.end(), {"-MD", "-MF", (folder / "gpuwheel.d").string()});
  if (key_ && invocation_.family == Family::msvc && !invocation_.shows_includes)
    added.emplace_back("/showIncludes");
  if (key_ && invocation_.family == Family::nvcc && may_serve_other_pythons(invocation_))
    added.insert(added.end(), {"--keep", "--keep-dir", folder.string()});
  if (key_ && invocation_.family == Family::hip) {
    // Clang's depfile tells of one pass, and this of those for every GPU too.
    command.variables->set("CC_PRINT_HEADERS", "1");
    command.variables->set("CC_PRINT_HEADERS_FILE", (folder / "gpuwheel.headers").string());
  }
  command.argv.insert(std::ranges::find(command.argv, "--"), added.begin(), added.end());
  return command;
}

// Returns the files that the compiler read, and passes them on in the form that the build tool asked for.
Strings Task::take_dependencies(Attempt& attempt, Entry& entry) const {
  const Path& folder = scratch_->path();
  entry.out = attempt.output.out;
  entry.err = attempt.output.err;
  if (invocation_.family == Family::msvc) {
    IncludeNotes notes = parse_include_notes(attempt.output.out);
    entry.out = notes.rest;
    entry.note_prefix = notes.prefix;
    if (!invocation_.shows_includes) attempt.output.out = notes.rest;
    notes.files.push_back(invocation_.source);
    return notes.files;
  }
  if (!is_file(folder / "gpuwheel.d")) return {};
  Strings files = parse_depfile(read_file(folder / "gpuwheel.d"));
  if (invocation_.family == Family::hip && is_file(folder / "gpuwheel.headers")) {
    Strings more = split(replace_all(read_file(folder / "gpuwheel.headers"), "\\\\", "\\"), "\r\n");
    std::ranges::sort(more);
    std::ranges::unique_copy(more, std::back_inserter(files));
  }
  if (!invocation_.depfile.path.empty())
    write_file(invocation_.depfile.path, format_depfile(invocation_.depfile, files));
  return files;
}

void Task::store(Product product, const Strings& files, std::int64_t began) {
  if (files.empty()) throw Uncacheable("the compiler did not list what it read");
  product.entry.folders = key_->folders;
  product.entry.inputs =
      record_inputs(invocation_, *key_, {files, probe_compiler(invocation_, scratch()), began, &*paths_},
                    *headers_, tools_);
  // A response file or a compiler may have changed meanwhile.
  if (make_key(read_invocation(invocation_.argv, invocation_.variables), tools_).digest() != key_->digest())
    throw Uncacheable("its arguments changed during the compile");
  // First, so that they count when the cache is cut to its limit.
  headers_->save();
  tools_.save();
  write_to_cache([&] { cache_.store(key_->digest(), std::move(product.entry), product.object); });
}

void Task::write_to_cache(const std::function<void()>& write) {
  try {
    write();
  } catch (const Error& error) {
    warn("cache-not-written",
         fmt::format("cannot write to the cache in {}: {}", cache_folder(), error.cause()));
  }
}

int Task::compile(const std::optional<Product>& audited, const TryAgain& will_try_again) {
  QueuePlace place(queue(), options_, ticket());
  std::optional<TemporaryFolder> running;
  Attempt done = supervise(place, scratch(), [&](unsigned threads) {
    if (const Path cell = invocation_.variables.get("GPUWHEEL_CELL"); !running && is_folder(cell))
      write_file(running.emplace(cell / "running").path() / "source", event_.source);
    if (key_) paths_.emplace(invocation_.folders);
    return command(threads);
  });
  event_.began = done.began;
  event_.time = done.time;
  event_.peak = done.peak;
  event_.restarts = done.restarts;
  if (done.peak > place.budget())
    warn("over-memory-budget", fmt::format("{} needed {} even alone, and the budget is {}", event_.source,
                                           format_size(done.peak), format_size(place.budget())));

  if (done.output.status != 0 && will_try_again(done.output.out + done.output.err)) return done.output.status;

  Product product;
  const Strings& files = files_read_ = key_ ? take_dependencies(done, product.entry) : Strings();
  write_stream(Stream::out, done.output.out);
  write_stream(Stream::err, done.output.err);
  if (done.output.status != 0) {
    event_.result = Event::Result::failed;
    event_.output =
        (display_command(invocation_.argv) + "\n" + done.output.out + done.output.err).substr(0, 64 * 1024);
    return done.output.status;
  }
  attempt([&] {
    history_ = {done.threads == 1 ? arguments_digest(invocation_) : "", done.peak / done.threads, done.time,
                key_ ? key_->fields : history_.key_fields};
    write_to_cache([&] {
      history_.save(cache_folder(), invocation_.variables.get("GPUWHEEL_PROJECT") + event_.source);
    });
    if (!key_) return;
    product.object = read_file(invocation_.object, 4 * gib);
    if (audited) {
      const std::string reusable = respell_folders(audited->object, audited->entry.folders, key_->folders);
      const std::string section = first_difference(reusable, product.object, invocation_.is_for_gpu());
      if (!section.empty())
        warn("cache-audit",
             fmt::format("the cached object of {} differs from a new one in {}", event_.source, section));
      if (section.empty()) event_.reason += ", and the cached object was equal";
    }
    note_python_evidence(product.entry, product.object, files, invocation_, place, scratch());
    store(std::move(product), files, done.began);
  });
  return 0;
}

}  // namespace gpuwheel::compile
