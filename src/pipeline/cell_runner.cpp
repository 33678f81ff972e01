#include "pipeline/cell_runner.h"

#include <algorithm>
#include <utility>

#include "base/secrets.h"
#include "environment/overlay.h"
#include "io/report.h"
#include "pipeline/failure.h"

namespace gpuwheel::pipeline {
namespace {

// Thrown through the wait for a command, which ends the command's processes.
struct CompileFailed : std::exception {
  explicit CompileFailed(compile::Event failed) : event(std::move(failed)) {}
  compile::Event event;
};

}  // namespace

bool ShownMessages::is_new(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  return messages_.insert(message).second;
}

CellRunner::CellRunner(std::string title, Path log, std::string_view heading, compile::Session& session,
                       compile::CellCompiles& compiles, ShownMessages& shown)
    : session_(&session),
      compiles_(&compiles),
      shown_(&shown),
      progress_(std::move(title)),
      log_path_(std::move(log)),
      unwritten_log_(fmt::format("{}\n", heading)) {}

File& CellRunner::open_log() {
  if (!log_) {
    create_folder(log_path_.parent_path());
    log_.emplace(log_path_, File::Mode::create).write(unwritten_log_);
  }
  return *log_;
}

void CellRunner::log(std::string_view line) {
  if (log_)
    log_->write(fmt::format("{}\n", line));
  else
    unwritten_log_ += fmt::format("{}\n", line);
}

void CellRunner::report(const Finding& finding) {
  if (std::ranges::count(findings_, finding) > 0) return;
  findings_.push_back(finding);
  const bool is_error = finding.severity == Severity::error;
  if (is_error || shown_->is_new(finding.message)) {
    if (is_error || !held_back_.empty())
      held_back_.push_back(finding);
    else
      report::finding(finding);
  }
  try {
    if (is_error) open_log();
    log(trim(report::format_finding(finding)));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the finding may be that the disk is full
  }
}

void CellRunner::end(std::string_view outcome) {
  const auto together = report::keep_together();
  for (const Finding& finding : held_back_) report::finding(finding);
  progress_.end(outcome);
}

int CellRunner::execute(const std::string& activity, const Command& command) {
  session_->check_time();
  progress_.begin(activity);
  File& file = open_log();
  log(fmt::format("\n==> {}\n$ {}", activity, mask_urls(display_command(command.argv))));
  command_start_ = file.size();
  // uv too, or a killed run's uv could still be writing when the next run has taken the lock.
  Command step = command;
  step.low_priority = true;
  try {
    return gpuwheel::run(step, Output::merged, [&](Stream /*stream*/, std::string_view bytes) {
      file.write(bytes);
      progress_.read(bytes);
      // Before the time limit, which would hide the error behind "run it again".
      if (std::optional<compile::Event> failed = compiles_->failure())
        throw CompileFailed(std::move(*failed));
      session_->check_time();
    });
  } catch (const CompileFailed& failed) {
    // The build tool was ended before it could print the compiler's messages.
    log(fmt::format("\n==> {} did not compile, so the build was stopped", failed.event.source));
    command_start_ = file.size();
    log(failed.event.output);
    return 1;
  }
}

std::string CellRunner::last_output() {
  constexpr std::uint64_t most_bytes = 256 * kib;
  const std::uint64_t end = open_log().size();
  std::string text(std::min(end - command_start_, most_bytes), '\0');
  open_log().read_at(end - text.size(), text);
  return text;
}

void CellRunner::run(const std::string& activity, const Command& command, const std::string& failure) {
  failed_output_.clear();
  int status = execute(activity, command);
  if (status != 0 && environment::cleared_broken_bytecode(last_output())) status = execute(activity, command);
  if (status == 0) return;
  failed_output_ = last_output();
  log(fmt::format("==> it ended with status {}", status));
  throw with_advice(command_failure(failure, command, status, log_path_, command_start_), failed_output_,
                    command);
}

void CellRunner::compile(const std::string& activity, const Command& command, const std::string& failure) {
  progress_.count_files();
  run(activity, command, failure);
  files_counted_ = progress_.stop_counting();
}

}  // namespace gpuwheel::pipeline
