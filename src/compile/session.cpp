#include "compile/session.h"

#include <set>

#include "compile/fixes.h"
#include "compile/python_reuse.h"
#include "compile/shared_cache.h"
#include "io/report.h"
#include "io/scripts.h"
#include "io/text_file.h"

namespace gpuwheel::compile {
namespace {

std::optional<store::Destination> shared_destination() {
  const std::string text = variable("GPUWHEEL_SHARED_CACHE");
  if (text.empty()) return std::nullopt;
  store::Destination destination = store::Destination::parse(text);
  if (destination.kind == store::Destination::Kind::github)
    throw Error::usage("GPUWHEEL_SHARED_CACHE must be a folder or s3://bucket/prefix");
  return destination;
}

// Whoever writes to the shared cache decides what goes into other people's wheels. A shard exists only to
// write.
bool may_write_shared_cache(const Options& options) {
  const Variables variables = Variables::inherited();
  return !is_switched_on(variables, "GPUWHEEL_SHARED_CACHE_READ_ONLY") &&
         (options.shard || is_switched_on(variables, "GPUWHEEL_SHARED_CACHE_WRITE"));
}

}  // namespace

Session::Session(const Options& options) : options_(options) {
  if (options_.shard && !options_.cache)
    throw Error::usage("a shard needs the cache", "its objects would be lost", "leave out --no-cache");
  // A bad setting must stop the run here, and not each compile.
  cache_folder();
  cache_limit();
  shared_destination();
}

Session::~Session() = default;

unsigned Session::jobs() const {
  return options_.jobs > 0 ? options_.jobs : processor_count();
}

CellCompiles::CellCompiles(Session& session, std::string name, std::string project)
    : session_(&session), name_(std::move(name)), project_(std::move(project)) {}

void CellCompiles::activate(Variables& variables, const Path& source_root) {
  const std::scoped_lock lock(session_->mutex_);
  const Options& options = session_->options_;
  if (!session_->folder_) {
    session_->folder_.emplace(gpuwheel_home() / "runs");
    if (const auto destination = shared_destination(); destination && options.cache)
      session_->shared_ = std::make_unique<SharedCache>(*destination, !may_write_shared_cache(options),
                                                        session_->folder_->path() / "mail");
  }
  if (!folder_) folder_.emplace(session_->folder_->path());
  variables.unset("GPUWHEEL_SHARD");
  variables.unset("GPUWHEEL_COMPILES_REQUIRED");
  Options settled = options;
  settled.jobs = session_->jobs();
  settled.export_to(variables);
  variables.set("GPUWHEEL_SESSION", session_->folder_->path().string());
  variables.set("GPUWHEEL_CELL", folder_->path().string());
  variables.set("GPUWHEEL_PROJECT", project_);
  variables.set("GPUWHEEL_SOURCE_ROOT", std::filesystem::absolute(source_root).string());
  variables.set("GPUWHEEL_HOME", gpuwheel_home().string());
  variables.set("GPUWHEEL_CACHE_DIR", cache_folder().string());

  variables.set("GPUWHEEL_LAUNCHER", own_executable().string());
  variables.prepend_folder("PYTHONPATH", scripts_folder() / "site");
  variables.set("TORCH_NO_COMPILER_WRAPPER", "1");
  for (const char* language : {"C", "CXX", "CUDA", "HIP"})
    variables.set(fmt::format("CMAKE_{}_COMPILER_LAUNCHER", language),
                  own_executable().generic_string() + ";launch");
  variables.set("CMAKE_BUILD_PARALLEL_LEVEL", std::to_string(settled.jobs));
  // For a project that starts its compilers in a way that the launcher does not reach.
  if (options.jobs > 0) variables.set("MAX_JOBS", std::to_string(options.jobs));
}

void Session::check_time() const {
  if (options_.time_limit && std::chrono::steady_clock::now() - started_ > *options_.time_limit)
    throw TimeUp();
}

void require_compiles(Variables& variables) {
  variables.set("GPUWHEEL_COMPILES_REQUIRED", "1");
}

Events CellCompiles::events() const {
  return folder_ ? read_events(folder_->path() / "events") : Events();
}

Strings CellCompiles::running() const {
  Strings sources;
  for (const Path& folder : folder_ ? list_folder(folder_->path() / "running") : std::vector<Path>()) {
    try {
      if (is_folder(folder)) sources.push_back(read_file(folder / "source"));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the compile has just ended
    }
  }
  return sources;
}

std::optional<Event> CellCompiles::failure() const {
  for (const Event& event : events())
    if (event.required && event.result == Event::Result::failed) return event;
  return std::nullopt;
}

void CellCompiles::discard() {
  if (folder_) remove_quietly(folder_->path() / "events");
}

Findings CellCompiles::close() {
  const Events all = events();
  Findings warnings = folder_ && session_->shared_ ? session_->shared_->flush() : Findings();
  const std::scoped_lock lock(session_->mutex_);
  session_->batches_.push_back({name_, all});
  std::set<std::string> fixes;
  for (const Event& event : all) {
    if (!event.warning.empty()) warnings.push_back({event.warning_id, Severity::warning, event.warning, ""});
    fixes.insert(event.fixes.begin(), event.fixes.end());
  }
  for (const std::string& id : fixes) warnings.push_back(describe_fix(id));
  if (std::ranges::any_of(all,
                          [](const Event& event) { return event.reason.ends_with(unoptimised_host_code); }))
    warnings.push_back(
        {"host-code-unoptimised", Severity::note,
         "kernels are compiled again for each Python, only because nvcc does not optimise their host code",
         "add -O2 to the project's nvcc flags, or to NVCC_APPEND_FLAGS in the configuration's `env`"});
  return warnings;
}

std::string Session::finish(const Path& trace) const {
  const std::scoped_lock lock(mutex_);
  const std::string summary = summarise(batches_);
  if (summary.empty()) return {};
  write_file(trace, to_compact_json(trace_of(batches_)));
  return fmt::format("{}Trace for Perfetto: {}\n", summary, trace);
}

int Session::run(Command command) {
  if (!command.variables) command.variables = Variables::inherited();
  CellCompiles cell(*this, command.argv.front(), "");
  cell.activate(*command.variables,
                command.folder.empty() ? std::filesystem::current_path() : command.folder);
  int status = 1;
  try {
    status = gpuwheel::run(command, Output::inherit,
                           [this](Stream /*stream*/, std::string_view /*bytes*/) { check_time(); });
  } catch (const TimeUp& stop) {
    report::error(stop.as_error());
  }
  for (const Finding& warning : cell.close()) report::finding(warning);
  if (status == 0 && cell.events().empty() &&
      includes({"make", "nmake"}, Path(command.argv.front()).stem().string()))
    report::note(
        "no compile went through the budget or the cache; give make CC=\"gpuwheel launch cc\" and the like");
  write_stream(Stream::err, finish(gpuwheel_home() / "logs" / "run-trace.json"));
  return status;
}

}  // namespace gpuwheel::compile
