// The real Runner: a cell's log file, its progress line and its findings.
#pragma once

#include <mutex>
#include <optional>
#include <set>

#include "compile/session.h"
#include "pipeline/progress.h"
#include "platform/files.h"
#include "steps/runner.h"

namespace gpuwheel::pipeline {

// A note or a warning is shown once, however many cells have it. Safe from several threads.
class ShownMessages {
 public:
  bool is_new(const std::string& message);

 private:
  std::mutex mutex_;
  std::set<std::string> messages_;
};

class CellRunner final : public steps::Runner {
 public:
  // `title` begins the cell's progress lines, and `heading` its log.
  CellRunner(std::string title, Path log, std::string_view heading, compile::Session& session,
             compile::CellCompiles& compiles, ShownMessages& shown);

  void begin(const std::string& activity) override { progress_.begin(activity); }
  void run(const std::string& activity, const Command& command, const std::string& failure) override;
  void compile(const std::string& activity, const Command& command, const std::string& failure) override;
  void report(const Finding& finding) override;
  void log(std::string_view line) override;
  Path log_file() const override { return log_path_; }

  // The files and the time of the cell's last build, for the estimate of the time left.
  void expect(int files, Seconds time) { progress_.expect(files, time); }
  // As the build's output tells. The launcher's events tell better, where there are any.
  int files_counted() const { return files_counted_; }
  // The end of what the last command wrote, if that command failed.
  const std::string& failed_output() const { return failed_output_; }
  const Findings& findings() const { return findings_; }
  // Shows the cell's errors and its last line, together.
  void end(std::string_view outcome);

 private:
  // Returns the command's status.
  int execute(const std::string& activity, const Command& command);
  File& open_log();
  std::string last_output();

  compile::Session* session_;
  compile::CellCompiles* compiles_;
  ShownMessages* shown_;
  Progress progress_;
  Findings findings_;
  Findings held_back_;  // the first error and all after it, until end()
  Path log_path_;
  // The log is opened by the first command or error, so an up-to-date cell keeps the log of its build.
  std::string unwritten_log_;
  std::optional<File> log_;
  std::uint64_t command_start_ = 0;  // in the log
  std::string failed_output_;
  int files_counted_ = 0;
};

}  // namespace gpuwheel::pipeline
