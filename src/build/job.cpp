#include "build/job.h"

#include <algorithm>

#include "base/about.h"
#include "base/secrets.h"
#include "build/failure.h"
#include "build/variables.h"
#include "environment/overlay.h"
#include "io/digest.h"
#include "io/report.h"
#include "io/staged.h"
#include "io/text_file.h"

namespace gpuwheel::build {
namespace {

// Short, because the compilers of Windows cannot open a path of more than 260 characters.
std::string job_key(const Run& run, const Cell& cell) {
  return sha256_hex(fmt::format("{}\n{}", run.source.folder, cell.id())).substr(0, 8);
}

std::string project_key(const Run& run) {
  return sha256_hex(run.source.name).substr(0, 7);
}

// Before the build, which may take hours. The folder itself is made only for an artefact.
void check_writable(const Path& out) {
  const std::string subject = fmt::format("cannot write wheels to `{}`", out);
  Path folder = out;
  while (status_of(folder, false).kind == FileStatus::Kind::missing && folder.has_relative_path())
    folder = folder.parent_path();
  if (!is_folder(folder)) throw Error::usage(subject, fmt::format("`{}` is not a folder", folder));
  try {
    const StagedFile trial(folder / "trial");
  } catch (const Error& error) {
    throw Error::usage(subject, error.cause(), "name another folder with --out").with_id(error.id());
  }
}

}  // namespace

Run::Run(const Options& given, source::Source project, const std::vector<plan::PlannedCell>& cells)
    : options(given), source(std::move(project)), compiles(given.compile) {
  options.out = std::filesystem::absolute(given.out).lexically_normal();
  if (!options.out.has_filename()) options.out = options.out.parent_path();
  if (!options.compile.shard) check_writable(options.out);
  surroundings.out = options.out;
  for (const plan::PlannedCell& planned : cells) {
    append(surroundings.commands, planned.settings.before);
    for (const Path& patch : planned.settings.patches)
      if (is_file(patch)) patches[patch] = read_text(patch);
  }
  sort_unique(surroundings.commands);
  snapshot = source::take_snapshot(source, surroundings);
}

Path Run::record_file(const Cell& cell) const {
  return gpuwheel_home() / "builds" / (job_key(*this, cell) + ".json");
}

void Run::freeze() {
  if (!source.fetched && !snapshot.frozen) snapshot = source::take_frozen_snapshot(source, surroundings);
}

Job::Job(Run& run, const plan::PlannedCell& planned, const std::string& position, CellResult& result)
    : run_(&run),
      planned_(&planned),
      result_(&result),
      key_(job_key(run, planned.cell)),
      lock_(gpuwheel_home() / "locks" / key_, result.id),
      project_lock_(FileLock::if_free(gpuwheel_home() / "locks" / project_key(run))),
      work_(project_lock_ ? gpuwheel_home() / "w" / project_key(run) : own_folder()),
      progress_(fmt::format("{} {}", position, result.id)),
      compiles_(run.compiles, result.id, run.source.name) {
  const std::string project =
      fmt::format("{}-{:.6}", run.source.name, sha256_hex(run.source.folder.string()));
  result.log = gpuwheel_home() / "logs" / project / (result.id + ".log");
  early_log_ = fmt::format("gpuwheel {}: {} from {}\n", program_version(), result.id, run.source.folder);
  remove_tree(own_folder());
  remove_tree(work_);
}

Job::~Job() {
  report::status("");
  if (result_->status != Status::failed) remove_quietly(work_);
}

Path Job::own_folder() const {
  return gpuwheel_home() / "w" / key_;
}

// For the user to look at, out of the next cell's way.
void Job::keep_work() {
  if (!is_folder(work_) || work_ == own_folder()) return;
  try {
    replace_file(work_, own_folder());
    log(fmt::format("==> {} is kept as {}", work_, own_folder()));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it stays until the next cell clears it
  }
}

Path Job::kept(const Path& file) const {
  const std::optional<std::string> inner = name_inside(file, work_);
  return inner ? (own_folder() / *inner).make_preferred() : file;
}

File& Job::log_file() {
  if (!log_) {
    create_folder(result_->log.parent_path());
    log_.emplace(result_->log, File::Mode::create).write(early_log_);
  }
  return *log_;
}

void Job::log(std::string_view line) {
  if (log_)
    log_->write(fmt::format("{}\n", line));
  else
    early_log_ += fmt::format("{}\n", line);
}

void Job::add_finding(const Finding& finding) {
  if (std::ranges::count(result_->findings, finding) > 0) return;
  result_->findings.push_back(finding);
  if (finding.severity == Severity::error || run_->said.insert(finding.message).second)
    report::finding(finding);
  try {
    if (finding.severity == Severity::error) log_file();
    log(trim(report::format_finding(finding)));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the finding may be that the disk is full
  }
}

int Job::execute(const std::string& activity, const Command& command) {
  run_->compiles.check_time();
  progress_.begin(activity);
  File& file = log_file();
  log(fmt::format("\n==> {}\n$ {}", activity, mask_urls(display_command(command.argv))));
  command_start_ = file.size();
  // uv too, or a killed run's uv could still be writing when the next run has taken the lock.
  Command step = command;
  step.low_priority = true;
  return gpuwheel::run(step, Output::merged, [&](Stream /*stream*/, std::string_view bytes) {
    file.write(bytes);
    progress_.read(bytes);
    run_->compiles.check_time();
  });
}

std::string Job::last_output() {
  const std::uint64_t end = log_file().size();
  std::string text(std::min<std::uint64_t>(end - command_start_, 4096), '\0');
  log_file().read_at(end - text.size(), text);
  return text;
}

void Job::require(const std::string& activity, const Command& command, const std::string& failure) {
  int status = execute(activity, command);
  if (status != 0 && environment::cleared_broken_bytecode(last_output())) status = execute(activity, command);
  if (status != 0) {
    log(fmt::format("==> it ended with status {}", status));
    throw command_failure(failure, command, status, result_->log, command_start_);
  }
}

environment::Runner Job::runner() {
  return [this](const std::string& activity, const Command& command, const std::string& failure) {
    require(activity, command, failure);
  };
}

void Job::finish() {
  if (result_->status == Status::failed) keep_work();
  if (result_->status == Status::up_to_date)
    progress_.end("up to date");
  else
    progress_.end(fmt::format("{} {} {}", to_string(result_->status),
                              result_->status == Status::built ? "in" : "after",
                              format_duration(result_->time)));
}

}  // namespace gpuwheel::build
