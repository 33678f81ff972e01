#include "compile/task.h"

#include "base/error.h"
#include "compile/cached_compile.h"
#include "compile/dependencies.h"
#include "compile/objects.h"
#include "engine/history.h"
#include "engine/messages.h"
#include "io/digest.h"
#include "io/text_file.h"

namespace gpuwheel::compile {
namespace {

// For a source of which nothing is known, nor of its siblings.
constexpr std::uint64_t guess_for_gpu_code = 4 * gib;
constexpr std::uint64_t guess_for_host_code = 2 * gib;
constexpr std::uint64_t largest_object = 4 * gib;

// What the steps of a task run with. Neither member touches the disk or a socket until it is used.
class Resources {
 public:
  explicit Resources(const Task& task)
      : client(engine::coordinator_folder(gpuwheel_home()), {task.options.memory, task.options.jobs},
               [&task] {
                 check_interrupt();
                 if (task.run != nullptr) task.run->check_alive();
               }) {}

  const Path& scratch() { return (scratch_ ? *scratch_ : scratch_.emplace()).path(); }

  engine::Client client;

 private:
  std::optional<TemporaryFolder> scratch_;
};

// Runs a step of the cache's. Returns why the step failed; empty when it did not.
std::string failure_of(const std::function<void()>& step) {
  try {
    step();
    return {};
  } catch (const Error& error) {
    return error.message();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

Findings write_to_cache(const std::function<void()>& write) {
  try {
    write();
    return {};
  } catch (const Error& error) {
    return {{"cache-not-written", Severity::warning,
             fmt::format("cannot write to the cache in {}: {}", cache_folder(), error.cause()), ""}};
  }
}

std::string history_name(const Task& task) {
  const std::string project = task.invocation.variables.get(variable_names::project);
  return project.empty() ? task.name : project + "\n" + task.name;
}

std::string arguments_digest(const Invocation& invocation) {
  return sha256_hex(Path(invocation.argv.front()).filename().string() + join(invocation.flags, "\n"));
}

engine::Demand demand_of(const Task& task, const engine::History& history) {
  const Invocation& invocation = task.invocation;
  const Variables& variables = invocation.variables;
  const auto number_for = [](const std::string& text) {
    return std::hash<std::string>()(text) % engine::id_limit;
  };
  // Siblings are the sources of one kind in one folder of one project.
  const std::string family =
      fmt::format("{}\n{}", Path(history_name(task)).parent_path(), Path(invocation.source).extension());
  const bool is_host_code = !invocation.is_for_gpu() && invocation.family != Family::other;
  const std::uint64_t guess = is_host_code ? guess_for_host_code : guess_for_gpu_code;
  return {.family =
              number_for(invocation.source.empty() ? invocation.argv.front()
                                                   : variables.get(variable_names::project) + "\n" + family),
          .memory = history.peak > 0 ? history.peak : guess,
          .duration = history.time.count(),
          .known = history.peak > 0 && history.arguments == arguments_digest(invocation),
          .steepness = history.steepness,
          .threads = invocation.threads,
          .run = number_for(variables.get(variable_names::run)),
          .group = cell_number(variables)};
}

std::string changed_fields(const Key& key, const engine::History& history) {
  if (history.key_fields.empty()) return "it was not compiled before";
  const Strings changed = key.action.changed_since(history.key_fields);
  return changed.empty() ? "its entry is gone from the cache" : join_words(changed, "and") + " changed";
}

// Waits for compiles in flight that may give this one its object, and looks again after each. The first wait
// is for the same source under any Python. If that object turns out to serve only its own Python, the waiters
// would follow one another, so the second wait is only for the very same compile.
Lookup look_up_or_wait(const Task& task, CachedCompile& cache, Resources& resources) {
  Lookup lookup = cache.look_up();
  for (const bool any_python : {true, false}) {
    if (lookup.hit) break;
    if (any_python && (lookup.is_tied_to_python || !lookup.other_pythons.empty())) continue;
    const std::string key = key_in_flight(task.invocation, cache.key(), cache_folder(), any_python);
    const bool is_first = resources.client.wait_for_key(key);
    // Also for the first, since another compile may have ended just before the wait.
    lookup = cache.look_up(std::move(lookup), false);
    if (is_first) break;
  }
  return lookup;
}

Strings watched_paths(const Inputs& inputs, const Key& key) {
  using enum Input::Kind;
  Strings paths;
  for (const Input& input : inputs) {
    const bool is_folder = input.kind == listing || input.kind == no_folder;
    if (!is_folder && input.kind != program) paths.push_back(input.path(key.folders));
    if (is_folder || input.kind == nothing) paths.push_back(input.path(key.folders) + "/");
  }
  return paths;
}

TaskResult replay(const Task& task, const CachedObject& cached, const Key& key, Event event) {
  const Invocation& invocation = task.invocation;
  const Entry& entry = cached.entry;
  Strings files;
  for (const Input& input : entry.inputs)
    if (input.kind == Input::Kind::header) files.push_back(input.path(key.folders));
  write_file(invocation.object, cached.object);
  if (!invocation.depfile.path.empty())
    write_file(invocation.depfile.path, format_depfile(invocation.depfile, files));

  Captured output{0, respell_folders(entry.out, entry.folders, key.folders),
                  respell_folders(entry.err, entry.folders, key.folders)};
  if (invocation.shows_includes && !files.empty())
    output.out += format_include_notes(entry.note_prefix, {files.begin() + 1, files.end()});
  event.time = std::chrono::nanoseconds(wall_clock() - event.began);
  event.bound_to_folder = is_bound_to_work_folder(entry.embedded, invocation);
  return {std::move(output), std::move(event), std::move(files), watched_paths(entry.inputs, key)};
}

Findings memory_warnings(const Task& task, const engine::Execution& execution, const engine::Client& client) {
  Findings warnings;
  if (!client.problem().empty())
    warnings.push_back({"budget-not-shared", Severity::warning,
                        fmt::format("{}, so this compile takes no turn with others", client.problem()), ""});
  if (execution.usage.peak > client.budget())
    warnings.push_back({"over-memory-budget", Severity::warning,
                        fmt::format("{} needed {} even alone, and the budget is {}", task.name,
                                    format_size(execution.usage.peak), format_size(client.budget())),
                        ""});
  return warnings;
}

// Compares an object from the cache with a new one.
void audit(const Task& task, const CachedObject& cached, std::string_view object, Event& event) {
  const std::string section = first_difference(cached.object, object, task.invocation.is_for_gpu());
  event.reason = section.empty() ? "it was audited, and the cached object was equal" : "it was audited";
  if (!section.empty())
    event.warnings.push_back(
        {"cache-audit", Severity::warning,
         fmt::format("the cached object of {} differs from a new one in {}", task.name, section), ""});
}

// `cache` is null when the compile is not to be cached. `audited` is what the cache would have given.
TaskResult compile(const Task& task, CachedCompile* cache, const std::optional<CachedObject>& audited,
                   Resources& resources, Event event) {
  const Invocation& invocation = task.invocation;
  engine::History history = engine::History::load(cache_folder(), history_name(task));
  if (cache != nullptr && event.reason.empty()) event.reason = changed_fields(cache->key(), history);
  const auto announce = [&] {
    if (task.run != nullptr) task.run->send_running(task.name);
  };
  const CompilerRun run =
      run_compiler(invocation, {demand_of(task, history), resources.scratch(), cache != nullptr, announce},
                   resources.client);

  const engine::Execution& execution = run.execution;
  event.began = execution.began;
  event.time = execution.time;
  event.peak = execution.usage.peak;
  event.restarts = execution.restarts;
  append(event.warnings, memory_warnings(task, execution, resources.client));
  if (execution.output.status != 0) {
    event.result = Event::Result::failed;
    return {execution.output, std::move(event), run.files};
  }

  history = {execution.threads == 1 ? arguments_digest(invocation) : "",
             execution.usage.peak / execution.threads, execution.time, execution.usage.steepness,
             cache != nullptr ? cache->key().action.fields : history.key_fields};
  Findings unwritten = write_to_cache([&] { history.save(cache_folder(), history_name(task)); });
  Strings watched;
  const std::string failure = failure_of([&] {
    if (cache == nullptr) return;
    std::string object = read_file(invocation.object, largest_object);
    if (audited) audit(task, *audited, object, event);
    CachedObject made = cache->describe(run, std::move(object), resources.client, resources.scratch());
    event.bound_to_folder = is_bound_to_work_folder(made.entry.embedded, invocation);
    watched = watched_paths(made.entry.inputs, cache->key());
    unwritten = write_to_cache([&] { cache->store(std::move(made)); });
  });
  append(event.warnings, unwritten);
  if (!failure.empty()) {
    event.result = Event::Result::uncacheable;
    event.reason = failure;
  }
  return {execution.output, std::move(event), run.files, std::move(watched)};
}

}  // namespace

TaskResult perform(const Task& task) {
  Resources resources(task);
  Event event{.source = task.name, .began = wall_clock()};
  if (!task.options.cache) {
    event.reason = "the cache was switched off";
    return compile(task, nullptr, std::nullopt, resources, std::move(event));
  }

  std::optional<CachedCompile> cache;
  Lookup lookup;
  bool is_from_other_python = false;
  const std::string failure = failure_of([&] {
    cache.emplace(task.invocation, engine::Store(cache_folder(), task.run));
    lookup = look_up_or_wait(task, *cache, resources);
    if (lookup.hit || lookup.other_pythons.empty()) return;
    lookup = cache->take_from_other_python(std::move(lookup), resources.client, resources.scratch());
    is_from_other_python = lookup.hit.has_value();
  });
  if (!failure.empty()) {
    event.result = Event::Result::uncacheable;
    event.reason = failure;
    return compile(task, cache ? &*cache : nullptr, std::nullopt, resources, std::move(event));
  }
  if (!lookup.hit || task.options.audit) {
    event.reason = lookup.reason;
    event.needs_optimisation = !lookup.hit && lookup.needs_optimisation;
    return compile(task, &*cache, lookup.hit, resources, std::move(event));
  }
  event.result = is_from_other_python ? Event::Result::reused_across_pythons : Event::Result::reused;
  if (is_from_other_python) event.warnings = write_to_cache([&] { cache->store(*lookup.hit); });
  return replay(task, *lookup.hit, cache->key(), std::move(event));
}

}  // namespace gpuwheel::compile
