#include "compile/task.h"

#include <optional>

#include "base/error.h"
#include "base/lists.h"
#include "compile/cached_compile.h"
#include "compile/demand.h"
#include "compile/dependencies.h"
#include "compile/objects.h"
#include "compile/slim_audit.h"
#include "compile/slim_pass.h"
#include "compile/staged_compile.h"
#include "io/text_file.h"

namespace gpuwheel::compile {
namespace {

constexpr std::uint64_t largest_object = 4 * gib;

// What the steps of a task run with. Neither member touches the disk or a socket until it is used.
class Resources {
 public:
  explicit Resources(const Task& task) : client(client_for(task)) {}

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

std::string changed_fields(const Key& key, const engine::History& history) {
  if (history.key_fields.empty()) return "it was not compiled before";
  const Strings changed = key.action.changed_since(history.key_fields);
  return changed.empty() ? "its entry is gone from the cache" : join_words(changed, "and") + " changed";
}

// Waits for the same compile in flight, and looks again. Compiles for other Pythons meet at their stages.
Lookup look_up_or_wait(const Task& task, CachedCompile& cache, Resources& resources) {
  Lookup lookup = cache.look_up();
  if (lookup.hit) return lookup;
  resources.client.wait_for_key(key_in_flight(task.invocation, cache.key(), cache_folder()));
  // Also for the first, since another compile may have ended just before the wait.
  return cache.look_up(std::move(lookup), false);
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

Findings memory_warnings(const Task& task, std::uint64_t peak, const std::string& problem,
                         std::uint64_t budget) {
  Findings warnings;
  if (!problem.empty())
    warnings.push_back({"budget-not-shared", Severity::warning,
                        fmt::format("{}, so this compile takes no turn with others", problem), ""});
  if (peak > budget)
    warnings.push_back({"over-memory-budget", Severity::warning,
                        fmt::format("{} needed {} even alone, and the budget is {}", task.name,
                                    format_size(peak), format_size(budget)),
                        ""});
  return warnings;
}

// Compares an object from the cache with a new one.
void audit_hit(const Task& task, const CachedObject& cached, std::string_view object, Event& event) {
  const std::string section = first_difference(cached.object, object, task.invocation.is_for_gpu());
  event.reason = section.empty() ? "it was audited, and the cached object was equal" : "it was audited";
  if (!section.empty())
    event.warnings.push_back(
        {"cache-audit", Severity::warning,
         fmt::format("the cached object of {} differs from a new one in {}", task.name, section), ""});
}

// An optimiser inlines by the size of the whole file, and guesses at virtual calls from the classes that it
// sees, so equal programs may need different symbols. Under -Og it does neither.
std::string difference_without_optimiser(const Task& task, StagedRequest request, Cutting slim_cutting) {
  request.host_options = {"-Og"};
  const auto object_of = [&](Cutting cutting, std::string_view folder) {
    request.cutting = cutting;
    request.folder = request.folder.parent_path() / folder;
    run_stages(task, request);
    return read_file(task.invocation.object, largest_object);
  };
  const std::string slim = object_of(slim_cutting, "slim-plain");
  return difference_in_symbols(slim, object_of(Cutting::nothing, "whole-plain"));
}

// Runs the stages once more, on the whole text and without the cache. Throws RunWhole after a difference.
void audit_stages(const Task& task, StagedRequest request, Event& event) {
  const std::string slim = read_file(task.invocation.object, largest_object);
  const Path slim_folder = std::exchange(request.folder, request.folder.parent_path() / "whole");
  const Cutting slim_cutting = std::exchange(request.cutting, Cutting::nothing);
  request.store = nullptr;
  request.find_earlier_passes = nullptr;
  run_stages(task, request);
  std::string difference = difference_in_device_code(slim_folder, request.folder);
  const bool has_equal_kernels = difference.empty();
  const std::string unreadable = failure_of([&] {
    if (has_equal_kernels)
      difference = difference_in_symbols(slim, read_file(task.invocation.object, largest_object));
  });
  // cl has no -Og.
  if (has_equal_kernels && !difference.empty() && slim.starts_with("\177ELF"))
    difference = difference_without_optimiser(task, request, slim_cutting);
  write_file(task.invocation.object, slim);
  event.reason = event.stages_reused.empty() ? "it was audited, and the whole compile gave the same code"
                                             : "it was audited, and the cached object was equal";
  if (!unreadable.empty())
    event.reason = "it could not be audited, because its object holds no machine code yet";
  if (difference.empty()) return;
  event.reason = "it was audited";
  event.warnings.push_back(
      {"cache-audit", Severity::warning,
       fmt::format("the slim compile of {} differs from a whole one in {}", task.name, difference), ""});
  throw RunWhole("the audit found a difference");
}

bool wants_stages(const Task& task) {
  const Invocation& invocation = task.invocation;
  if (!invocation.why_uncacheable.empty()) return false;
  return invocation.family == Family::nvcc || (task.options.slim && can_reach_torch_or_python(invocation));
}

// Nothing when the compiler must be run whole. `cache` is null when the compile is not to be cached.
std::optional<CompilerRun> compile_in_stages(const Task& task, CachedCompile* cache, const Path& folder,
                                             Event& event) {
  std::optional<CompilerRun> run;
  event.why_whole = failure_of([&] {
    create_folder(folder);
    const Probe probe = probe_compiler(task.invocation, folder);
    StagedRequest request{folder, task.options.slim ? deepest_cutting(task.invocation) : Cutting::nothing,
                          probe.folders};
    if (cache != nullptr) {
      request.store = &cache->store();
      request.tools = cache->digest_of_tools(probe);
      request.folders = cache->key().folders;
      if (task.invocation.family == Family::nvcc && task.options.slim)
        request.find_earlier_passes = [cache] { return cache->find_earlier_passes(); };
    }
    StagedRun staged = run_stages(task, request);
    event.stages_reused = staged.stages_reused;
    if (task.options.audit) audit_stages(task, request, event);
    event.is_slim = task.options.slim;
    event.stages_run = staged.stages_run;
    append(event.warnings,
           memory_warnings(task, staged.run.execution.usage.peak, staged.problem, staged.budget));
    run = std::move(staged.run);
  });
  if (!run) event.stages_reused.clear();
  return run;
}

CompilerRun compile_whole(const Task& task, bool is_cached, engine::History& history, Resources& resources,
                          Event& event) {
  const auto announce = [&] {
    if (task.run != nullptr) task.run->send_running(task.name);
  };
  CompilerRun run = run_compiler(
      task.invocation, {demand_of(task, nullptr, history), resources.scratch(), is_cached, announce},
      resources.client);
  append(event.warnings, memory_warnings(task, run.execution.usage.peak, resources.client.problem(),
                                         resources.client.budget()));
  if (run.execution.output.status == 0) learn(history, task, run.execution);
  return run;
}

// `cache` is null when the compile is not to be cached. Under an audit, `lookup` may have a hit.
TaskResult compile(const Task& task, CachedCompile* cache, const Lookup& lookup, Resources& resources,
                   Event event) {
  const Invocation& invocation = task.invocation;
  engine::History history = load_history(task, nullptr);
  if (cache != nullptr && event.reason.empty()) event.reason = changed_fields(cache->key(), history);
  std::optional<CompilerRun> staged;
  const bool may_stage = wants_stages(task) && event.result != Event::Result::uncacheable;
  if (may_stage) staged = compile_in_stages(task, cache, resources.scratch() / "stages", event);
  const Path folder = staged ? resources.scratch() / "stages" : resources.scratch();
  const CompilerRun run =
      staged ? std::move(*staged) : compile_whole(task, cache != nullptr, history, resources, event);
  const engine::Execution& execution = run.execution;
  event.began = execution.began;
  event.time = execution.time;
  event.peak = execution.usage.peak;
  event.restarts = execution.restarts;
  if (execution.output.status != 0) {
    event.result = Event::Result::failed;
    return {execution.output, std::move(event), run.files};
  }
  if (!event.stages_reused.empty() && event.stages_run.empty() && !task.options.audit) {
    event.result =
        lookup.is_for_another_python ? Event::Result::reused_across_pythons : Event::Result::reused;
    event.reason.clear();
  }

  if (cache != nullptr) history.key_fields = cache->key().action.fields;
  Findings unwritten = write_to_cache([&] { save_history(task, nullptr, history); });
  Strings watched;
  const std::string failure = failure_of([&] {
    if (cache == nullptr) return;
    std::string object = read_file(invocation.object, largest_object);
    if (lookup.hit) audit_hit(task, *lookup.hit, object, event);
    CachedObject made = cache->describe(run, std::move(object), resources.client, folder);
    event.bound_to_folder = is_bound_to_work_folder(made.entry.embedded, invocation);
    watched = watched_paths(made.entry.inputs, cache->key());
    unwritten = write_to_cache([&] { cache->add(std::move(made)); });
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
    return compile(task, nullptr, {}, resources, std::move(event));
  }

  std::optional<CachedCompile> cache;
  Lookup lookup;
  const std::string failure = failure_of([&] {
    cache.emplace(task.invocation, task.options.slim && wants_stages(task),
                  engine::Store(cache_folder(), task.run));
    lookup = look_up_or_wait(task, *cache, resources);
  });
  if (!failure.empty()) {
    event.result = Event::Result::uncacheable;
    event.reason = failure;
    return compile(task, cache ? &*cache : nullptr, {}, resources, std::move(event));
  }
  if (!lookup.hit || task.options.audit) {
    event.reason = lookup.reason;
    return compile(task, &*cache, lookup, resources, std::move(event));
  }
  event.result = Event::Result::reused;
  return replay(task, *lookup.hit, cache->key(), std::move(event));
}

}  // namespace gpuwheel::compile
